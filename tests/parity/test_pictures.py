"""Preprocessing against OpenCV and Pillow, and the command's decoders against Pillow."""

import cv2
import numpy as np
import oarlock
import onnx
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageOps, PngImagePlugin

from tests.bindings import models, programs

PICTURE = np.random.default_rng(0).integers(0, 256, (57, 83, 3), np.uint8)


@pytest.mark.parametrize("size", [(20, 11), (83, 57), (200, 130), (300, 9)])
@pytest.mark.parametrize(
    ("filter", "resize"),
    [
        ("linear", cv2.resize),
        ("antialias", lambda picture, size: Image.fromarray(picture).resize(size, Image.Resampling.BILINEAR)),
    ],
)
def test_a_filter_is_within_one_grey_level_of_its_namesake(filter, resize, size):
    batch = np.empty((1, size[1], size[0], 3), np.float32)
    oarlock.image_to_tensor(PICTURE, batch, filter=filter, layout="nhwc")
    assert_allclose(batch[0], np.asarray(resize(PICTURE, size)), atol=1, rtol=0)


def decoded_by_the_command(path):
    model, saved = path.with_suffix(".onnx"), path.with_suffix(".npz")
    onnx.save(models.identity("uint8", [1, "h", "w", 3]), model)
    programs.output_of("oarlock", "run", model, path, "-o", saved)
    return np.load(saved)["y"][0].astype(int)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_upright(orientation, tmp_path):
    exif, path = Image.Exif(), tmp_path / "photo.JPG"
    exif.endian, exif[0x0112] = "<>"[orientation % 2], orientation
    Image.fromarray(PICTURE).save(path, exif=exif, progressive=orientation > 4)
    assert_allclose(decoded_by_the_command(path), ImageOps.exif_transpose(Image.open(path)), atol=1)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "jpg"), ("CMYK", "jpg"), *((mode, "png") for mode in ("1", "L", "P", "RGB", "RGBA"))]
)
def test_each_kind_of_file_is_decoded(mode, suffix, tmp_path):
    path = tmp_path / f"picture.{suffix}"
    Image.fromarray(PICTURE).convert(mode).save(path)
    assert_allclose(decoded_by_the_command(path), Image.open(path).convert("RGB"), atol=1)


def test_a_png_keeps_its_stored_values(tmp_path):
    """Whatever its depth or gamma says, as the libraries that models are trained with do."""
    grey, gamma = PICTURE[..., 0], PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", (100000).to_bytes(4, "big"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(grey).save(tmp_path / "linear.png", pnginfo=gamma)
    for name in ("deep.png", "linear.png"):
        assert_allclose(decoded_by_the_command(tmp_path / name)[..., 1], grey)


def test_transparency_is_laid_over_white(tmp_path):
    picture = Image.fromarray(np.dstack([PICTURE, PICTURE[::-1, :, 0]]))
    picture.save(tmp_path / "glass.png")
    expected = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    assert_allclose(decoded_by_the_command(tmp_path / "glass.png"), expected, atol=1)
