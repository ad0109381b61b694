import json
import struct
import subprocess
import zlib

import numpy as np
import oarlock
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.bindings import cases, models, programs

X = cases.X
PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(models.dense(), "dense.onnx")
    np.save("x.npy", X)
    return tmp_path


def text(*arguments):
    return programs.output_of("oarlock", *arguments)


def report(*arguments):
    return json.loads(text(*arguments, "--json"))


def failure(*arguments, status=1):
    done = subprocess.run(["oarlock", *arguments], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (status, "")
    return done.stderr


def outputs(model, *arguments):
    onnx.save(model, "model.onnx")
    text("run", "model.onnx", *arguments, "-o", "out.npz")
    return dict(np.load("out.npz"))


def png(pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def test_inspect():
    found = report("inspect", "dense.onnx")
    assert found["inputs"] == [{"name": "x", "dtype": "float32", "shape": [None, 3], "is_list": False}]
    assert (found["format"], found["parameters"]) == ("ONNX", 160)
    assert sum(group["count"] for group in found["operators"]) == len(found["steps"]) > 0
    assert "[?, 40]" in text("inspect", "dense.onnx", "--steps")
    assert text("--version") == oarlock.__version__ + "\n"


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
    name = "a\x1b[2J\n\x9bb"
    onnx.save(models.model([("Relu", ["x"], name)], [models.port("x")], [models.port(name)]), "odd.onnx")
    for arguments in (["inspect", "odd.onnx", "--steps"], ["run", "odd.onnx", "x.npy"]):
        assert r"a\x1b[2J\x0a\x9bb" in text(*arguments)
        assert report(*arguments)["outputs"][0]["name"] == name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["inspect", "absent.onnx"], "absent.onnx"),
        (["inspect", "x.npy"], "x.npy"),
        (["inspect", "unsupported.onnx"], "Feather"),
        (["run", "dense.onnx"], "input 'x' needs"),
        (["run", "dense.onnx", "absent.npy"], "cannot read 'absent.npy'"),
        (["run", "dense.onnx", "."], "cannot read '.'"),
        (["run", "dense.onnx", "dense.onnx"], "not an .npy, PNG or JPEG"),
        (["run", "dense.onnx", "short.npy"], "truncated"),
        (["run", "dense.onnx", "complex.npy"], "real numbers"),
        (["run", "dense.onnx", "int.npy"], "not int32"),
        (["run", "dense.onnx", "wide.npy"], "[3, 2]"),
        (["run", "dense.onnx", "short.png"], "PNG file is damaged"),
        (["run", "dense.onnx", "short.jpg"], "JPEG"),
        (["run", "dense.onnx", "whole.png"], "four axes"),
        (["run", "dense.onnx", "z=x.npy"], "no input named 'z'"),
        (["run", "dense.onnx", "x.npy", "x.npy"], "no input left"),
        (["run", "dense.onnx", "x.npy", "-s", "1,3"], "--shape says [1, 3]"),
        (["run", "dense.onnx", "x.npy", "-o", "absent/out.npz"], "cannot write"),
        (["bench", "dense.onnx", "--shape", "1,,3"], "not a shape"),
        (["bench", "free.onnx"], "--shape x="),
    ],
)
def test_a_failure_names_its_cause(folder, arguments, cause):
    onnx.save(models.unsupported(), "unsupported.onnx")
    onnx.save(models.identity(shape=["n", "m"]), "free.onnx")
    for name, array in {"complex": X.astype(complex), "int": X.astype(np.int32), "wide": X.T}.items():
        np.save(name, array)
    (folder / "short.npy").write_bytes((folder / "x.npy").read_bytes()[:-1])
    (folder / "whole.png").write_bytes(png(PIXELS))
    (folder / "short.png").write_bytes(png(PIXELS)[:60])
    (folder / "short.jpg").write_bytes(b"\xff\xd8\xff\xe0\x00\x10JFIF")
    assert cause in failure(*arguments)


@pytest.mark.parametrize("arguments", [[], ["row"], ["merge", "dense.onnx"], ["bench", "dense.onnx", "--fit", "x"]])
def test_a_wrong_command_line_has_its_own_status(arguments):
    assert "--help" in failure(*arguments, status=2)


def test_check_finds_the_layer_that_causes_the_error():
    random = np.random.default_rng(0)
    weights = {name: random.standard_normal((64, 64), np.float32) for name in "abc"}
    # Layer b ignores a channel whose huge values leave few bits for the others.
    weights["a"][:, 0] *= 1000
    weights["b"][0] = 0
    nodes = [("MatMul", [x, w], y, {"name": w}) for x, w, y in zip("xpq", "abc", "pqy", strict=True)]
    onnx.save(models.model(nodes, [models.port("x", [8, 64])], [models.port("y")], **weights), "three.onnx")
    np.save("x.npy", random.standard_normal((8, 64), np.float32))
    command = ["check", "three.onnx", "x.npy", "--precision", "int16", "--runs", "1"]

    found = report(*command)
    assert found["speedup"] > 0 and not found["made_up"]
    assert found["outputs"][0]["error"] > 1e-3
    assert found["layers"][0]["names"] == ["b"] and len(found["layers"]) == 3
    assert report(*command, "--fp32-layer", "b")["outputs"][0]["error"] < 3e-4
    assert "(3 layers)" in text(*command, "--trials", "0")
    assert "no layer 'd'" in failure(*command, "--fp32-layer", "d")
    assert "--precision" in failure("check", "three.onnx", status=2)

    kept = oarlock.Model("three.onnx", precision="int16", fp32_layers="b")
    assert [step.backend for step in kept.steps()] == ["cpu int16", "cpu", "cpu int16"]
