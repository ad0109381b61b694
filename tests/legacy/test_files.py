"""Configs, parameter records and merged models, and what the calls do with a network's parameters."""

import io
import struct
import subprocess
import sys
import tarfile

import numpy as np
import oarlock
import pytest

from tests.bindings.programs import output_of
from tests.legacy.calls import LegacyError, Machine, Slot
from tests.legacy.networks import Network, assert_rows, random, record, softmax, split
from tests.support.paddle_files import field

X, W, BIAS = random(2, 3), random(3, 4), random(4)
LONG_NAME = "b" * 110


def message(*fields):
    """Protobuf's binary form of (number, value) pairs."""
    return b"".join(field(*pair) for pair in fields)


def model_config(*weight_fields):
    """y = x w + b. The bias is the first parameter."""
    fc = message((1, "y"), (2, "fc"), (3, 4), (5, message((1, "x"), (2, "w"))), (6, LONG_NAME))
    parameters = [(3, message((1, LONG_NAME), (2, 4))), (3, message((1, "w"), (2, 12), *weight_fields))]
    return message((1, "nn"), (2, message((1, "x"), (2, "data"), (3, 3))), (2, fc), *parameters, (4, "x"), (5, "y"))


def merge(config, weights=None):
    return struct.pack("<q", len(config)) + config + record(BIAS) + (weights or record(W))


TRAINER_CONFIG = message((1, model_config()), (3, message((4, "sgd")) + b"\x39" + bytes(8)), (6, "./output"))


@pytest.mark.parametrize(
    "merged",
    [merge(model_config()), merge(TRAINER_CONFIG) + b"ignored", merge(model_config(), record(W, np.float64))],
    ids=["model", "trainer", "double"],
)
def test_merged_models(merged):
    assert_rows(Machine(merged=merged).forward(X)[0], X @ W + BIAS)
    np.testing.assert_allclose(oarlock.Model(merged).run({"x": X})["y"], X @ W + BIAS, atol=1e-6)


def test_a_trainers_config_with_a_folder_of_parameters(tmp_path):
    (tmp_path / "trainer_config.bin").write_bytes(TRAINER_CONFIG)
    (tmp_path / "pass").mkdir()
    for name, values in (("w", W), (LONG_NAME, BIAS)):
        (tmp_path / "pass" / name).write_bytes(record(values))
    model = oarlock.Model(tmp_path / "trainer_config.bin", tmp_path / "pass")
    np.testing.assert_allclose(model.run({"x": X})["y"], X @ W + BIAS, atol=1e-6)


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_sparse_parameters(layout):
    w = np.where(W > 0, W, 0)
    stored = w if layout == "csr" else w.T
    lines, indices = np.nonzero(stored)
    arrays = [np.searchsorted(lines, np.arange(len(stored) + 1)), indices]
    weights = (
        record(stored[lines, indices]) + np.hstack(arrays if layout == "csr" else arrays[::-1]).astype("<i4").tobytes()
    )
    config = model_config((9, 3), (9, 4), (14, 1), (15, layout))
    assert_rows(Machine(merged=merge(config, weights)).forward(X)[0], X @ w + BIAS)
    with pytest.raises(LegacyError, match=r"damaged offsets|outside its matrix"):
        Machine(merged=merge(config, weights[:-4] + b"\xff" * 4))


def write_tar(path, mode, tar_format):
    with tarfile.open(path, mode, format=tar_format) as tar:
        for name, content in [("w", record(W)), ("w.protobuf", b"unread"), (LONG_NAME, record(BIAS))]:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    if mode == "w":
        content = path.read_bytes()
        path.write_bytes(content[: -(-len(content.rstrip(b"\0")) // 512) * 512])


TEXT = f"""\ufeff# As an editor on Windows saves it.
model_config {{
  type: "nn"
  layers {{ name: "x" type: "data" size: 3 }}
  layers {{ name: "y" type: "fc" size: 4 inputs {{ input_layer_name: "x" input_parameter_name: "w" }}
           bias_parameter_name: "{LONG_NAME}" }}
  parameters {{ name: "{LONG_NAME}" size: 4 }}
  parameters {{ name: "w" size: 12 }}
  input_layer_names: "x"
  output_layer_names: "y"
}}
opt_config {{ algorithm: "sgd" learning_rate: 0.1 }}
""".replace("\n", "\r\n").encode()


@pytest.mark.parametrize("config", [model_config(), TEXT], ids=["binary", "text"])
@pytest.mark.parametrize("weights", ["pass 00001", "gnu.tar", "pax.tar.gz"])
def test_merge_writes_the_legacy_layout(tmp_path, config, weights):
    (tmp_path / "config").write_bytes(config)
    (tmp_path / "pass 00001").mkdir()
    (tmp_path / "pass 00001" / "w").write_bytes(record(W))
    (tmp_path / "pass 00001" / LONG_NAME).write_bytes(record(BIAS))
    write_tar(tmp_path / "gnu.tar", "w", tarfile.GNU_FORMAT)
    write_tar(tmp_path / "pax.tar.gz", "w:gz", tarfile.PAX_FORMAT)
    before = set(tmp_path.iterdir())
    output_of("oarlock", "merge", "config", weights, "-o", "model.paddle", cwd=tmp_path)
    assert (tmp_path / "model.paddle").read_bytes() == merge(model_config())
    assert set(tmp_path.iterdir()) - before == {tmp_path / "model.paddle"}
    assert oarlock.Model(tmp_path).outputs[0].name == "y"


def test_merge_names_a_missing_parameter(tmp_path):
    (tmp_path / "config").write_bytes(model_config())
    done = subprocess.run(["oarlock", "merge", "config", "-o", "out"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert LONG_NAME in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_misspelt_field_is_an_error():
    with pytest.raises(LegacyError, match="unknown field 'sise'"):
        Machine(TEXT.replace(b"size: 3", b"sise: 3"))


def training_network():
    network = Network()
    embedded = network.project(network.data(3, name="words"), "table", 4, W, name="embedded")
    network.add("max", [embedded], name="pooled")
    network.add("addto", ["pooled"], act="softmax", name="classes")
    network.add("multi-class-cross-entropy", ["classes", network.data(1)], name="cost")
    return network


IDS, STARTS = [0, 2, 1], [0, 2, 3]
POOLED = np.array([rows.max(0) for rows in split(W[IDS], STARTS)])


def test_training_layers_count_only_if_an_output_needs_them(tmp_path):
    network = training_network()
    with pytest.raises(LegacyError, match=r"(?s)multi-class-cross-entropy.*only for training") as refusal:
        network.machine()
    assert "'cost'" in str(refusal.value)
    assert_rows(network.machine("classes").forward(Slot(ids=IDS, starts=STARTS), Slot())[0], softmax(POOLED))

    model = oarlock.Model(network.save(tmp_path), outputs=["pooled", "embedded"])
    assert [port.name for port in model.inputs] == ["words", "words.offsets0"]
    results = model.run({"words": np.array(IDS), "words.offsets0": np.array(STARTS)})
    np.testing.assert_array_equal(results["pooled"], POOLED)
    assert results["embedded.offsets0"].tolist() == STARTS
    with pytest.raises(oarlock.Error, match="must rise from 0"):
        model.run({"words": np.array(IDS), "words.offsets0": np.array([0, 2, 4])})


def test_any_layer_can_be_read_after_a_forward():
    machine = training_network().machine("classes")
    machine.forward(Slot(ids=IDS, starts=STARTS), Slot())
    assert machine.layer("words").ids == IDS
    assert_rows(machine.layer("embedded"), W[IDS], STARTS)
    machine.forward(Slot(ids=[1, 1], starts=[0, 2], sub_starts=[0, 1, 2]), Slot())
    assert_rows(machine.layer("embedded"), W[[1, 1]], [0, 2], [0, 1, 2])
    for name, cause in [("cost", "only for training"), ("nothing", "no layer named 'nothing'")]:
        with pytest.raises(LegacyError, match=cause):
            machine.layer(name)


def test_shared_networks_follow_a_change_of_parameters(tmp_path):
    origin = Machine(merged=merge(model_config()))
    other = Network()
    other.parameter(BIAS)
    other.add("fc", [other.data(3)], 4, weights=[W])
    twin, unbiased = Machine(model_config(), origin=origin), Machine(other.config(), origin=origin)
    assert_rows(twin.forward(X)[0], X @ W + BIAS)
    assert_rows(unbiased.forward(X)[0], X @ W)

    (tmp_path / "w").write_bytes(record(2 * W))
    with pytest.raises(LegacyError, match=LONG_NAME):
        origin.load(tmp_path)
    assert_rows(unbiased.forward(X)[0], X @ W)
    (tmp_path / LONG_NAME).write_bytes(record(-BIAS))
    origin.load(tmp_path)
    del origin
    assert_rows(twin.forward(X)[0], 2 * X @ W - BIAS)
    assert_rows(unbiased.forward(X)[0], 2 * X @ W)


@pytest.mark.parametrize(("strategy", "deviation"), [(0, 2), (1, 2 / 3**0.5)])
def test_random_parameters_have_the_configured_distribution(strategy, deviation):
    network = Network()
    network.add("addto", [network.data(5000)], bias=np.zeros(5000))
    settings = f'"w0" initial_mean: 7 initial_std: 2 initial_strategy: {strategy}\nsize'.encode()
    machine = Machine(network.config().replace(b'"w0"\nsize', settings))
    first, second = (machine.randomize().forward(np.zeros((1, 5000)))[0].value for _ in range(2))
    np.testing.assert_allclose([first.mean(), first.std()], [7, deviation], atol=0.1)
    assert (first != second).any()


WITH_FLAGS = """
import sys
import numpy as np
from tests.legacy.calls import Machine, c_char_p, call
flags = [flag.encode() for flag in sys.argv[1:]]
call("init", len(flags), (c_char_p * len(flags))(*flags))
result = Machine(open("network.txt", "rb").read()).load(".").forward(np.array([[1, 3, 2]]))[0]
print(result.ids, result.prob.tolist())
"""


def test_the_flags_that_change_results(tmp_path):
    network = Network()
    network.add("maxid", [network.add("addto", [network.data(3)], bias=[9, 0, 0])])
    network.save(tmp_path)
    (tmp_path / "w0").unlink()

    def run(strategy, *flags):
        flags = [f"--load_missing_parameter_strategy={strategy}", *flags]
        return output_of(sys.executable, "-c", WITH_FLAGS, *flags, cwd=tmp_path)

    assert run("zero", "--beam_size=2") == "[1, 2] [[3.0, 2.0]]\n"
    assert run("rand", "--seed=5") == run("rand", "--seed=5") != run("rand", "--seed=6")
