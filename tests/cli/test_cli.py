import json
import os
import pty
import re
import shlex
import subprocess

import numpy as np
import oarlock
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.bindings import cases, models, programs
from tests.cli.command import PIXELS, bad_news, failure, report, text
from tests.docs import stand_ins
from tests.support.picture_files import png

X = cases.X


def outputs(model, *arguments):
    onnx.save(model, "model.onnx")
    text("run", "model.onnx", *arguments, "-o", "out.npz")
    return dict(np.load("out.npz"))


def test_run_ranks_classes_with_labels(folder):
    (folder / "labels.txt").write_bytes(b"\xef\xbb\xbf" + "".join(f"类 {i}\r\n" for i in range(40)).encode())
    [output] = report("run", "dense.onnx", "x.npy", "--tensor", "sum", "--top", "40", "--labels", "labels.txt")[
        "outputs"
    ]
    expected = models.dense_sum(X)
    for ranked, scores in zip(output["top"], expected, strict=True):
        assert [entry["label"] for entry in ranked] == [f"类 {i}" for i in np.argsort(-scores)]
    assert output["mean"] == pytest.approx(expected.mean(), abs=1e-5)
    assert "sample 1" in text("run", "dense.onnx", "x.npy")


@pytest.mark.parametrize("dtype", [name for name in cases.DTYPES if name != "bfloat16"])
def test_every_type_goes_in_and_out(dtype):
    x = np.array([[0, 1, 100]]).astype(dtype)
    np.save("x.npy", x)
    assert_array_equal(outputs(models.identity(dtype), "x.npy")["y"], x, strict=True)
    assert report("run", "model.onnx", "x.npy")["outputs"][0]["max"] == x.max()


@pytest.mark.parametrize(
    ("x", "dtype"),
    [
        (np.asfortranarray(np.arange(24, dtype=np.float32).reshape(2, 3, 4)), "float32"),
        (X.astype(">f4"), "float32"),
        (X.astype(np.float64), "float32"),
        (np.int8([-3, 4]), "int64"),
        (np.float32(3), "float32"),
        (X[:0], "float32"),
    ],
)
def test_arrays_as_people_save_them(x, dtype):
    np.save("a=b 图.npy", x)
    assert_array_equal(outputs(models.identity(dtype), "a=b 图.npy")["y"], x.astype(dtype), strict=True)


def test_inputs_by_name_and_by_position():
    np.save("one.npy", np.float32([1]))
    np.save("ten.npy", np.float32([10]))
    assert outputs(models.two_ways(), "one.npy", "ten.npy") == {"差😀": -9, "a/sum": 11}
    assert outputs(models.two_ways(), "one.npy", "左=ten.npy")["差😀"] == 9


def test_a_picture_fills_the_input(folder):
    (folder / "picture").write_bytes(png(PIXELS))
    free = models.identity(shape=["n", 3, "h", "w"])
    assert_allclose(outputs(free, "picture")["y"][0], PIXELS.transpose(2, 0, 1) / 255, atol=1e-6)
    halved = PIXELS.reshape(2, 2, 3, 2, 3).mean((1, 3))
    assert_allclose(outputs(free, "--shape", "1,3,2,3", "picture")["y"][0], halved.transpose(2, 0, 1) / 255, atol=1e-6)
    got = outputs(models.identity(shape=[1, 2, 3, 3]), "--bgr", "--mean", "1,2,3", "--std", "2", "picture")["y"][0]
    assert_allclose(got, (halved[..., ::-1] - [1, 2, 3]) / 2, atol=1e-4)
    assert_array_equal(
        outputs(models.identity("uint8", [1, 4, 4, 3]), "picture", "--fit", "cover")["y"][0], PIXELS[:, 1:5]
    )


def test_bench_and_profile():
    timing = report("bench", "dense.onnx", "--shape", "x=5,3", "--runs", "7", "--threads", "1")
    assert (timing["runs"], timing["threads"], timing["inputs"]) == (7, 1, {"x": [5, 3]})
    assert 0 < timing["min_seconds"] <= timing["median_seconds"] <= timing["p90_seconds"]
    profile = report("profile", "dense.onnx", "x.npy", "--seconds", "0", "--sort")
    assert profile["flops"] == sum(step["flops"] for step in profile["steps"]) >= 2 * 2 * 3 * 40
    assert "median" in text("bench", "dense.onnx", "-n", "1")
    assert "GFLOP/s" in text("profile", "dense.onnx", "-n", "1")


def test_a_trace_holds_the_steps_end_to_end(folder):
    steps = report("profile", programs.DEMO_MODEL, "-n", "3", "--trace", "trace.json")["steps"]
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    whole, *slices = (event for event in events if event["ph"] == "X")
    assert [(event["name"], event["args"]["node"]) for event in slices] == [
        (step["op"], step["name"]) for step in steps
    ]
    assert [event["dur"] for event in slices] == pytest.approx([step["seconds"] * 1e6 for step in steps], abs=0.13)
    edges = [0, *(event["ts"] + event["dur"] for event in slices)]
    assert [event["ts"] for event in slices] + [whole["dur"]] == edges


def test_merge(folder):
    onnx.save(models.dense(), "split.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    assert report("merge", "split.onnx", "-o", "one") == {"merged": "one"}
    (folder / "weights").unlink()
    merged = (folder / "one").read_bytes()
    assert "weights" in failure("merge", "split.onnx", "-o", "one")
    assert (folder / "one").read_bytes() == merged
    text("run", "one", "x.npy", "-o", "out.npz")
    assert_allclose(np.load("out.npz")["y"], models.dense_result(X), atol=1e-5)


def test_control_characters_in_names_are_escaped():
    name = "a\x1b[2J\n\x9b\u202eb"
    onnx.save(models.model([("Relu", ["x"], name)], [models.port("x")], [models.port(name)]), "odd.onnx")
    for arguments in (["inspect", "odd.onnx", "--steps"], ["run", "odd.onnx", "x.npy"], ["check", "odd.onnx", "x.npy"]):
        assert r"a\x1b[2J\x0a\x9b\u202eb" in text(*arguments)
        assert report(*arguments)["outputs"][0]["name"] == name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["inspect", "absent.onnx"], "absent.onnx"),
        (["inspect", "x.npy"], "x.npy"),
        (["bench", "unsupported.onnx"], "Feather"),
        (["check", "unsupported.onnx"], "Feather"),
        (["inspect", "dense.onnx", "--shape", "2,4"], "[2, 4]"),
        (["inspect", "dense.onnx", "--draw", "absent/graph.svg"], "cannot write"),
        (["profile", "dense.onnx", "-n", "1", "--trace", "absent/trace.json"], "cannot write"),
        (["bench", "dense.onnx", "."], "takes one file"),
        (["bench", "dense.onnx", "-s", "100000,3", "--max-tensor-bytes", "1MB"], "max_tensor_bytes"),
        (["inspect", "dense.onnx", "--max-nodes", "1"], "max_nodes"),
        (["bench", "slow.onnx", "-s", "2000,2000", "--timeout", "0.05"], "timeout"),
        (["run", "dense.onnx"], "input 'x' needs"),
        (["run", "dense.onnx", "absent.npy"], "cannot read 'absent.npy'"),
        (["run", "dense.onnx", "empty"], "holds no pictures"),
        (["run", "dense.onnx", "dense.onnx"], "not an .npy, PNG or JPEG"),
        (["run", "dense.onnx", "short.npy"], "truncated"),
        (["run", "dense.onnx", "complex.npy"], "real numbers"),
        (["run", "dense.onnx", "int.npy"], "not int32"),
        (["run", "dense.onnx", "wide.npy"], "[3, 2]"),
        (["run", "dense.onnx", "short.png"], "PNG file is damaged"),
        (["run", "dense.onnx", "short.jpg"], "JPEG"),
        (["run", "dense.onnx", "whole.png"], "four axes"),
        (["run", "dense.onnx", "z=x.npy"], "no input named 'z'"),
        (["run", "two.onnx", "x.npy", "x.npy", "x.npy"], "no input left"),
        (["run", "dense.onnx", "x.npy", "-s", "1,3"], "--shape says [1, 3]"),
        (["run", "dense.onnx", "x.npy", "-o", "absent/out.npz"], "cannot write"),
        (["bench", "dense.onnx", "--shape", "1,,3"], "not a shape"),
        (["bench", "free.onnx"], "--shape x="),
    ],
)
def test_a_failure_names_its_cause(folder, arguments, cause):
    onnx.save(models.unsupported(), "unsupported.onnx")
    onnx.save(models.identity(shape=["n", "m"]), "free.onnx")
    onnx.save(models.two_ways(), "two.onnx")
    onnx.save(models.slow(), "slow.onnx")
    (folder / "empty").mkdir()
    for name, array in {"complex": X.astype(complex), "int": X.astype(np.int32), "wide": X.T}.items():
        np.save(name, array)
    (folder / "short.npy").write_bytes((folder / "x.npy").read_bytes()[:-1])
    (folder / "whole.png").write_bytes(png(PIXELS))
    (folder / "short.png").write_bytes(png(PIXELS)[:60])
    (folder / "short.jpg").write_bytes(b"\xff\xd8\xff\xe0\x00\x10JFIF")
    assert cause in failure(*arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["row"],
        ["merge", "dense.onnx"],
        ["bench", "dense.onnx", "--fit", "x"],
        ["inspect", "dense.onnx", "--draw", "x.png"],
    ],
)
def test_a_wrong_command_line_has_its_own_status(arguments):
    assert "--help" in failure(*arguments, status=2)


def test_the_examples_in_the_help_run(folder):
    stand_ins.write(folder)
    np.save("x.npy", np.zeros((1, 3, 224, 224), np.float32))
    (folder / "labels.txt").write_text("cat\n")
    assert text("--version") == oarlock.__version__ + "\n"
    for command in ([], ["inspect"], ["run"], ["bench"], ["profile"], ["check"], ["merge"], ["doctor"]):
        about = text(*command, "--help")
        examples = re.findall(r"^  oarlock (.*)", about, re.MULTILINE)
        assert examples and "Exit status" in about
        for example in examples:
            done = subprocess.run(["oarlock", *shlex.split(example)], capture_output=True)
            assert done.returncode == 0 or (done.returncode == 3 and "cuda" in example), example


def test_progress_is_shown_only_on_a_terminal():
    command = ["oarlock", "bench", "dense.onnx", "--seconds", "1.2", "--json"]
    screen, terminal = pty.openpty()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as shown:
        assert subprocess.run(command, capture_output=True).stderr == b""
        assert json.load(shown.stdout)["runs"] > 0
    os.close(terminal)
    assert re.fullmatch(rb"([a-z]+: (\d+%, )?\d+ s\r +\r)+", os.read(screen, 4096))
    os.close(screen)


def test_verbose_shows_the_log():
    done = subprocess.run(["oarlock", "run", "dense.onnx", "x.npy", "-v"], capture_output=True, check=True)
    assert b"loaded 'dense.onnx'" in done.stderr


def test_doctor(folder, monkeypatch):
    monkeypatch.setenv("OARLOCK_MAX_ISA", "baseline")
    monkeypatch.setenv("OARLOCK_MODULE_PATH", str(folder))
    (folder / "liboarlock_onednn.so").write_text("not a library")
    found = bad_news("doctor", "--device", "cuda")
    assert found == report("doctor")
    assert (found["cpu"], found["threads"]) == ("sse2", oarlock.Model("dense.onnx").threads)
    assert [(module["name"], module["found"]) for module in found["modules"]] == [
        ("oarlock_cuda", False),
        ("oarlock_onednn", True),
    ]
    cpu, onednn, gpu = found["devices"]
    assert cpu["usable"] and "int16" in cpu["precisions"] and "bf16" not in cpu["precisions"]
    assert not onednn["usable"] and "cannot load the module" in onednn["problem"]
    assert not gpu["usable"] and f"{folder}/liboarlock_cuda.so' is missing" in gpu["problem"] in text("doctor")

    monkeypatch.setenv("OARLOCK_MAX_ISA", "mmx")
    assert "OARLOCK_MAX_ISA is 'mmx'" in bad_news("doctor")["devices"][0]["problem"]
