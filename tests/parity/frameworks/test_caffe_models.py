"""Whole Caffe networks against OpenCV 4, and single layers against Caffe's own results."""

import cv2
import numpy as np
import oarlock
import pytest

from bench.frameworks import caffe_files
from bench.frameworks.originals import load_opencv
from tests.parity.frameworks.compare import DEVICES, assert_close, noise


def check(graph, weights, x, outputs, device):
    """`outputs` name layers."""
    model = oarlock.Model(graph, weights, outputs=outputs, device=device)
    inputs = {model.inputs[0].name: x}
    expected = load_opencv(graph, weights, outputs)(inputs)
    assert all(np.ptp(array) > 0 for array in expected)
    assert_close(model.run(inputs).values(), expected)


def check_detections(graph, weights, x):
    """OpenCV orders rows in its own way, and pads them with zeros."""
    model = oarlock.Model(graph, weights)
    [actual] = model.run({"data": x}).values()
    [expected] = load_opencv(graph, weights, [model.outputs[0].name])({"data": x})
    expected = expected[:, :, expected[0, 0, :, 2] > 0]
    assert actual.shape == expected.shape
    assert actual.size > 0
    nearest = np.abs(actual[0, 0, :, None] - expected[0, 0]).max(axis=2)
    assert max(nearest.min(axis=0).max(), nearest.min(axis=1).max()) <= 1e-4 * np.abs(expected[..., 2:]).max()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "shape", "outputs"),
    [
        ("lenet_mnist", (64, 1, 28, 28), ["ip2", "prob"]),
        ("lenet_mnist", (3, 1, 28, 28), ["prob"]),
        ("mtcnn_det1", (1, 3, 12, 12), ["conv4-2", "prob1"]),
        ("mtcnn_det1", (2, 3, 97, 130), ["conv4-2", "prob1"]),
        ("ultraface_slim", (1, 3, 240, 320), ["boxes", "scores"]),
        ("wechat_qr_detect", (1, 1, 384, 384), ["mbox_loc", "mbox_conf_flatten", "mbox_priorbox"]),
        ("wechat_qr_detect", (2, 1, 200, 311), ["mbox_loc", "mbox_conf_flatten", "mbox_priorbox"]),
    ],
)
def test_trained_model(models, name, shape, outputs, device):
    [graph], [weights] = ((models / "caffe" / name).glob(pattern) for pattern in ("*.prototxt", "*.caffemodel"))
    check(graph, weights, noise(*shape) / 2, outputs, device)


@pytest.mark.parametrize("size", [(384, 384), (300, 420)])
def test_qr_codes_are_found_where_opencv_finds_them(models, size):
    picture = np.full(size, 255, np.uint8)
    code = cv2.QRCodeEncoder.create().encode("oarlock")
    for top, left, side in ((20, 30, 125), (170, 220, 100)):
        picture[top : top + side, left : left + side] = cv2.resize(code, (side, side), interpolation=cv2.INTER_NEAREST)
    folder = models / "caffe" / "wechat_qr_detect"
    check_detections(folder / "detect.prototxt", folder / "detect.caffemodel", picture[None, None] / np.float32(255))


def with_weights(models, name, folder):
    [graph] = (models / "caffe" / name).glob("*.prototxt")
    weights = folder / "seeded.caffemodel"
    weights.write_bytes(caffe_files.caffemodel(caffe_files.seeded_weights(graph)))
    return graph, weights


@pytest.mark.parametrize(
    ("name", "shape", "outputs"),
    [
        ("mobilenet_v1", (1, 3, 224, 224), ["fc7", "prob"]),
        ("mobilenet_v2", (2, 3, 160, 193), ["fc7", "prob"]),
        ("googlenet", (2, 3, 224, 224), ["loss3/classifier", "prob"]),
        ("mobilenet_ssd", (1, 3, 300, 300), ["mbox_loc", "mbox_conf_flatten", "mbox_priorbox"]),
    ],
)
def test_model_with_seeded_weights(models, name, shape, outputs, tmp_path):
    check(*with_weights(models, name, tmp_path), noise(*shape), outputs, "cpu")


def test_ssd_detections_with_seeded_weights(models, tmp_path):
    check_detections(*with_weights(models, "mobilenet_ssd", tmp_path), 60 * noise(1, 3, 300, 300))


@pytest.mark.parametrize("device", DEVICES)
def test_layer_cases(unpack, device):
    folder = unpack("caffe-layers")
    graphs = sorted(folder.glob("layer_*.prototxt"))
    assert len(graphs) == 6
    for graph in graphs:
        actual = oarlock.Model(graph, device=device).run({"input": np.load(folder / "blob.npy")})["output"]
        expected = np.load(graph.with_suffix(".npy"))
        # The files give every blob four axes.
        assert_close([actual.reshape(actual.shape + (1,) * (expected.ndim - actual.ndim))], [expected])
    x = noise(6, 12)
    model = oarlock.Model(folder / "reshape_and_slice_routines.prototxt", outputs=["output"], device=device)
    np.testing.assert_array_equal(model.run({"input": x})["output"], x)
