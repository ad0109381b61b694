"""One table of cases for every language.

A driver reads a request from each line of its input and writes an answer. Fields are separated by tabs, the items of a
field by `;`, and their parts by `|`. A tensor is NAME|TYPE|AXES|HEX, where TYPE is a paddle_dtype and AXES has commas.

    path    MODEL  WEIGHTS                 DEVICE  OUTPUTS  TENSORS   -> ok TENSORS
    merge   MODEL  MERGED                  DEVICE  OUTPUTS  TENSORS   -> ok TENSORS
    memory  HEX    NAME|HEX;...            DEVICE  OUTPUTS  TENSORS   -> ok TENSORS
    image   HEX    FORMAT,WIDTH,HEIGHT,STRIDE,SLOT  CROP AND CHOICES  MEAN, SCALE AND PAD  BATCH
                                                                      -> ok BATCH;MAPPING

A failure is answered with `error`, the name of its code and its message in hex.
"""

import os
import subprocess
from dataclasses import dataclass, field

import numpy as np
import onnx

from tests.bindings import models

DTYPES = "float32 float64 float16 bfloat16 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool".split()  # noqa: SIM905


@dataclass
class Case:
    name: str
    request: list
    outputs: dict = field(default_factory=dict)
    error: str = ""
    causes: tuple = ()


def encode(arrays):
    return ";".join(
        f"{name}|{DTYPES.index(a.dtype.name)}|{','.join(map(str, a.shape))}|{a.tobytes().hex()}"
        for name, a in arrays.items()
    )


def decode(text):
    return {
        name: np.frombuffer(bytes.fromhex(data), DTYPES[int(code)]).reshape(numbers(axes))
        for name, code, axes, data in (item.split("|") for item in text.split(";") if item)
    }


def numbers(text, kind=int):
    return [kind(part) for part in text.split(",") if part]


def table(folder):
    return [*_value_cases(folder), *_error_cases(folder), *_image_cases()]


def _run(kind, model, second="", *, device="cpu", wanted="", **inputs):
    source = model.SerializeToString().hex() if isinstance(model, onnx.ModelProto) else str(model)
    return [kind, source, str(second), device, wanted, encode(inputs)]


def _save(path, contents):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(contents)
    return path


X = np.linspace(-1, 2, 6, dtype=np.float32).reshape(2, 3)


def _value_cases(folder):
    y = {"y": models.dense_result(X)}
    dense = models.dense()
    far = _save(folder / "模型 😀 é" / "密.onnx", dense.SerializeToString())
    split = far.with_name("split.onnx")
    onnx.save(models.dense(), split, save_as_external_data=True, location="权重.bin", size_threshold=0)
    named = "权重.bin|" + split.with_name("权重.bin").read_bytes().hex()
    left, right = np.float32([1, 2]), np.float32([10, 30])

    yield Case("a path with CJK, an emoji and spaces", _run("path", far, x=X), y)
    yield Case("memory", _run("memory", dense, x=X), y)
    yield Case("external weights", _run("path", split, x=X), y)
    yield Case("external weights in memory", _run("memory", split.read_bytes().hex(), named, x=X), y)
    yield Case("merged", _run("merge", split, folder / "合.merged", x=X), y)
    yield Case("the reference device", _run("memory", dense, device="reference", x=X), y)
    yield Case("an empty batch", _run("memory", dense, x=X[:0]), {"y": y["y"][:0]})
    yield Case("inner tensors", _run("memory", dense, wanted="y;sum", x=X), {**y, "sum": models.dense_sum(X)})
    yield Case("a scalar", _run("memory", models.identity(shape=[]), x=np.float32(7)), {"y": np.float32(7)})
    yield Case(
        "inputs by name, outputs in order",
        _run("memory", models.two_ways(), **{"b": right, "左": left}),
        {"差😀": left - right, "a/sum": left + right},
    )
    for dtype in DTYPES:
        if dtype != "bfloat16":
            values = np.array([[0, 1, 100]]).astype(dtype)
            yield Case(dtype, _run("memory", models.identity(dtype), x=values), {"y": values})


def _error_cases(folder):
    dense = models.dense()
    whole = dense.SerializeToString()
    missing = folder / "没有 😀.onnx"
    picture = _save(folder / "picture.onnx", b"\x89PNG\r\n\x1a\n" + bytes(64))

    def case(name, request, error, *causes):
        return Case(name, request, error=error, causes=causes)

    yield case("a missing file", _run("path", missing), "Io", str(missing))
    yield case("an empty file", _run("path", _save(folder / "0.onnx", b"")), "InvalidModel", "0.onnx", "empty")
    yield case("a truncated file", _run("path", _save(folder / "t.onnx", whole[:-200])), "InvalidModel", "truncated")
    yield case("a foreign file", _run("path", picture), "InvalidModel", "picture.onnx")
    yield case("an empty buffer", _run("memory", ""), "InvalidModel", "empty")
    yield case("unsupported operators", _run("memory", models.unsupported()), "Unsupported", "Scull", "Feather")
    yield case("an unknown device", _run("memory", dense, device="abacus"), "InvalidArgument", "abacus")
    yield case("an unknown output", _run("memory", dense, wanted="z"), "InvalidArgument", "'z'")
    yield case("a wrong name", _run("memory", dense, 图=X), "InvalidArgument", "'图'", "'x'")
    yield case("an extra input", _run("memory", dense, x=X, extra=X), "InvalidArgument", "'extra'")
    yield case("a missing input", _run("memory", dense), "InvalidArgument", "'x' is missing")
    yield case(
        "a wrong type", _run("memory", dense, x=X.astype(np.int32)), "InvalidArgument", "'x'", "float32", "int32"
    )
    yield case("a wrong shape", _run("memory", dense, x=X.T), "InvalidArgument", "'x'", "[3, 2]")
    yield case("a wrong rank", _run("memory", dense, x=X[0]), "InvalidArgument", "'x'", "[3]")
    yield Case("a run after all those failures", _run("memory", dense, x=X), {"y": models.dense_result(X)})


def _image_cases():
    pixels = np.random.default_rng(1).integers(0, 256, (6, 10, 4), np.uint8)
    mean, scale, pad = np.float32([[1, 2, 3], [0.5, 0.25, 2], [7, 8, 9]])
    values = ",".join(map(str, [*mean, *scale, *pad]))

    def request(picture, settings, batch):
        return ["image", pixels.tobytes().hex(), picture, settings, values, encode({"batch": batch})]

    def normalised(rgb):
        return ((rgb - mean) * scale).astype(np.float32)

    # Halving takes the mean of each 2 x 2 block.
    batch = np.zeros((2, 3, 3, 5), np.float32)
    expected = batch.copy()
    expected[1] = normalised(pixels[..., :3].reshape(3, 2, 5, 2, 3).mean((1, 3))).transpose(2, 0, 1)
    outputs = {"batch": expected, "mapping": np.float32([2, 2, 0, 0])}
    yield Case("RGBA to NCHW", request("2,10,6,40,1", "0,0,0,0,0,0,0,0", batch), outputs)

    # A bottom-up BGRA bitmap, cropped to 3 x 2, doubled with the nearest filter and padded above and below.
    batch = np.zeros((1, 6, 6, 3), np.float32)
    expected = np.broadcast_to(normalised(pad), batch.shape).copy()
    expected[0, 1:5] = normalised(pixels[::-1][1:3, 4:7, :3].repeat(2, 0).repeat(2, 1))
    outputs = {"batch": expected, "mapping": np.float32([0.5, 0.5, 4, 0.5])}
    yield Case("a bitmap to NHWC", request("3,10,6,-40,0", "4,1,3,2,2,1,1,1", batch), outputs)

    wrong = request("2,10,6,40,0", "8,0,3,0,0,0,1,0", batch)
    yield Case("a crop beyond the picture", wrong, error="InvalidArgument", causes=("crop",))


def check_driver(command, folder, env=None):
    """Puts the table to a driver in one process, under a locale that is not UTF-8."""
    cases = table(folder)
    requests = "".join("\t".join(case.request) + "\n" for case in cases)
    env = {**(env or os.environ), "LC_ALL": "C"}
    done = subprocess.run(command, input=requests.encode(), capture_output=True, env=env, timeout=300)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    for case, answer in zip(cases, done.stdout.decode().splitlines(), strict=True):
        _check_answer(case, *answer.split("\t"))


def _check_answer(case, verdict, first, second=""):
    message = bytes.fromhex(second).decode()
    if case.error:
        assert (verdict, first) == ("error", case.error), f"{case.name}: {message}"
        assert all(cause in message for cause in case.causes), f"{case.name}: {message}"
        return
    assert verdict == "ok", f"{case.name}: {message}"
    outputs = decode(first)
    assert list(outputs) == list(case.outputs), case.name
    for name, expected in case.outputs.items():
        assert (outputs[name].dtype, outputs[name].shape) == (expected.dtype, expected.shape), case.name
        np.testing.assert_allclose(outputs[name], expected, rtol=1e-5, atol=1e-5, err_msg=case.name)
