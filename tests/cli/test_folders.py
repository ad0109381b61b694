import struct
import subprocess

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

from tests.bindings import models
from tests.cli.command import PIXELS, bad_news, ended_with, failure, report, text
from tests.support.picture_files import png

# What a viewer does to the stored pixels, by the EXIF standard's Orientation tag.
UPRIGHT = {
    1: lambda stored: stored,
    2: np.fliplr,
    3: lambda stored: np.rot90(stored, 2),
    4: np.flipud,
    5: lambda stored: stored.transpose(1, 0, 2),
    6: lambda stored: np.rot90(stored, -1),
    7: lambda stored: np.rot90(stored, 2).transpose(1, 0, 2),
    8: np.rot90,
}


@pytest.fixture
def photos(folder):
    onnx.save(models.identity("uint8", [1, "h", "w", 3]), "same.onnx")
    (folder / "照 片").mkdir()
    return folder / "照 片"


def exif(orientation, order):
    return {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_bad_file_is_named_and_loses_no_other(photos, threads):
    good = {"a.PNG": PIXELS, "no extension": PIXELS[:2], "z\x1b.png": PIXELS[:, :3], "图 1.Jpg": PIXELS[1:]}
    for name, pixels in good.items():
        (photos / name).write_bytes(png(pixels))
    bad = {"b.png": png(PIXELS)[:60], "c.HEIC": b"\0\0\0\x18ftypheic", "empty.jpg": b""}
    for name, contents in {**bad, "notes.txt": b"text", "._a.PNG": b"\0\5\x16\7"}.items():
        (photos / name).write_bytes(contents)
    (photos / "inner.png").mkdir()

    command = ["run", "same.onnx", photos.name, "--threads", threads]
    entries = bad_news(*command, "-o", "out/here")["files"]
    assert [entry["file"] for entry in entries] == [f"{photos.name}/{name}" for name in sorted({**good, **bad})]
    assert [entry["file"] for entry in entries if "error" in entry] == [f"{photos.name}/{name}" for name in bad]
    for name, pixels in good.items():
        assert_array_equal(np.load(f"out/here/{name}.npz")["y"][0], pixels)
    done = ended_with(3, *command)
    assert [name in line for name, line in zip(bad, done.stderr.splitlines(), strict=True)] == [True] * 3
    assert done.stdout.count("y: uint8") == len(good) and r"z\x1b.png" in done.stdout


def test_photographs_are_turned_upright(photos):
    pixels = np.random.default_rng(0).integers(0, 256, (70, 130, 3), np.uint8)
    jpeg = subprocess.run(
        ["cjpeg"], input=b"P6 130 70 255\n" + pixels.tobytes(), capture_output=True, check=True
    ).stdout
    decoded = subprocess.run(["djpeg"], input=jpeg, capture_output=True, check=True).stdout
    stored = np.frombuffer(decoded[-pixels.size :], np.uint8).reshape(pixels.shape)
    for orientation in UPRIGHT:
        data = exif(orientation, "<>"[orientation % 2])
        segment = b"\xff\xe1" + struct.pack(">H", len(data) + 8) + b"Exif\0\0" + data
        (photos / f"{orientation}.JPG").write_bytes(jpeg[:2] + segment + jpeg[2:])
        (photos / f"{orientation}.png").write_bytes(png(stored, data))
    text("run", "same.onnx", f"x={photos}", "-o", "out")
    for orientation, turn in UPRIGHT.items():
        for extension in ("JPG", "png"):
            assert_array_equal(np.load(f"out/{orientation}.{extension}.npz")["y"][0], turn(stored))


def test_the_other_inputs_are_the_same_for_each_picture(photos):
    ports = [models.port("k", [1]), models.port("x", [1, 3, "h", "w"])]
    onnx.save(models.model([("Mul", ["x", "k"], "y")], ports, [models.port("y")]), "scale.onnx")
    np.save("k.npy", np.float32([255]))
    for value in (10, 20):
        (photos / f"{value}.png").write_bytes(png(np.full_like(PIXELS, value)))
    entries = report("run", "scale.onnx", "k.npy", photos)["files"]
    assert [entry["outputs"][0]["mean"] for entry in entries] == pytest.approx([10, 20])


def test_a_model_with_one_input_takes_several_files(folder):
    np.save("wide.npy", np.zeros((1, 4), np.float32))
    first, second = bad_news("run", "dense.onnx", "wide.npy", "x.npy")["files"]
    assert "[1, 4]" in first["error"] and second["outputs"][0]["shape"] == [2, 40]
    assert "two files are named 'x.npy'" in failure("run", "dense.onnx", "x.npy", "./x.npy", "-o", "out")
