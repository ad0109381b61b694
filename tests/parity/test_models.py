"""Whole models against the runtime of their own format."""

from functools import partial

import numpy as np
import oarlock
import pytest
from PIL import Image

from bench import exports, models, runtimes
from tests.parity.interfaces import assert_same, through_c, through_command, through_legacy_calls

TEXT, FACE = "images/ocr/page.png", "images/photos/astronaut.png"
SIZES_OF_CLASSIFIERS = [(1, 3, 224, 224), (3, 3, 97, 130)]
SIZES_OF_LINES = [(1, 3, 48, 192), (6, 3, 48, 192), (2, 3, 32, 100)]

# The file, a picture that it responds to, the range that pixels are mapped to, and the input shapes.
TRAINED = {
    "ppocr_det": (
        "paddle/ch_PP-OCRv3_det/inference.pdmodel",
        TEXT,
        (-2.1, 2.4),
        [(1, 3, 640, 640), (2, 3, 192, 352), (1, 3, 96, 960)],
    ),
    "ppocr_cls": ("paddle/ch_ppocr_mobile_v2.0_cls/inference.pdmodel", TEXT, (-1, 1), SIZES_OF_LINES),
    "ppocr_cls_onnx": ("onnx/ppocr_cls/ch_ppocr_mobile_v2.0_cls_infer.onnx", TEXT, (-1, 1), SIZES_OF_LINES[:2]),
    "mtcnn_pnet": (
        "paddle/mtcnn_pnet/PNet.pdmodel",
        FACE,
        (-1, 1),
        [(1, 3, 240, 320), (5, 3, 12, 12), (2, 3, 37, 53), (1, 3, 12, 41)],
    ),
    "face_mask": ("paddle/face_mask_detection/__model__", FACE, (0, 1), [(1, 3, 260, 260), (3, 3, 260, 260)]),
    "fit_a_line": ("paddle/fit_a_line/__model__", None, None, [(1, 13), (7, 13)]),
    "yunet": ("onnx/yunet/yunet_n_320_320.onnx", FACE, (0, 255), [(1, 3, 320, 320)]),
    "picodet": ("onnx/picodet_xs/picodet_xs_320_processed.onnx", FACE, (-2.1, 2.4), [(1, 3, 320, 320)]),
    "mnist": ("onnx/mnist/mnist.onnx", "images/mnist/digit3_a.png", (0, 1), [(1, 1, 28, 28)]),
}

GENERATED = {
    **{
        name: (partial(exports.paddle_vision, name), SIZES_OF_CLASSIFIERS)
        for name in ["mobilenet_v1", "mobilenet_v2", "mobilenet_v3_small", "mobilenet_v3_large", "resnet18", "resnet50"]
    },
    "shufflenet_v2": (partial(exports.paddle_vision, "shufflenet_v2_x1_0"), [(1, 3, 224, 224), (2, 3, 224, 224)]),
    "bilstm": (partial(exports.synthetic, "bilstm"), [(100, 1, 256), (7, 3, 256)]),
    "bigru": (partial(exports.synthetic, "bigru"), [(100, 1, 256), (7, 3, 256)]),
    "perceptron": (partial(exports.synthetic, "perceptron"), [(1, 32), (33, 32)]),
}


def trained(path):
    try:
        return models.trained(path)
    except models.MissingModel as reason:
        pytest.skip(str(reason))


def pictures(path, pixel_range, shape):
    """A batch of ever closer crops of one picture."""
    batch, channels, height, width = shape
    picture = Image.open(trained(path)).convert("RGB" if channels == 3 else "L")
    boxes = [(0, 0, picture.width / (1 + i / 3), picture.height / (1 + i / 2)) for i in range(batch)]
    pixels = np.stack([np.atleast_3d(picture.resize((width, height), box=box)) for box in boxes]).transpose(0, 3, 1, 2)
    return np.ascontiguousarray(np.interp(pixels, (0, 255), pixel_range), np.float32)


def original_runtime(graph):
    if graph.suffix == ".onnx":
        return runtimes.load_onnxruntime(graph, runtimes.Settings())
    return runtimes.load_paddle(graph, runtimes.Settings(), optimised=False)


def check_every_interface(graph, arrays, folder):
    original = original_runtime(graph)
    model = oarlock.Model(graph, threads=1)
    for array in arrays:
        inputs = {model.inputs[0].name: array}
        expected = original(inputs)
        assert_same(list(model.run(inputs).values()), expected)
        assert_same(through_c(graph, model, inputs), expected)
        assert_same(through_command(graph, model, inputs, folder), expected)


@pytest.mark.parametrize("name", TRAINED)
def test_trained_model(name, tmp_path):
    path, picture, pixel_range, shapes = TRAINED[name]
    arrays = [pictures(picture, pixel_range, shape) if picture else models.noise(*shape) for shape in shapes]
    check_every_interface(trained(path), arrays, tmp_path)


@pytest.mark.parametrize("name", GENERATED)
def test_generated_model(name, tmp_path):
    graph, shapes = GENERATED[name]
    check_every_interface(graph(), [models.noise(*shape) for shape in shapes], tmp_path)


@pytest.mark.parametrize("name", ["ppocr_det", "face_mask"])
def test_legacy_calls_run_a_merged_model(name, tmp_path):
    path, picture, pixel_range, shapes = TRAINED[name]
    graph, images = trained(path), pictures(picture, pixel_range, shapes[1])
    expected = original_runtime(graph)({oarlock.Model(graph).inputs[0].name: images})
    assert_same([through_legacy_calls(graph, images, tmp_path)], [expected[0].ravel()])
