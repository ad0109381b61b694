"""samples/phone: `oarlock merge`, then RGBA pixels to classes through the legacy calls."""

import cv2
import numpy as np
import pytest

from bench.frameworks import caffe_files
from bench.frameworks.originals import load_opencv
from tests.audit.tree import Tree, output_of
from tests.parity.frameworks.compare import slow
from tools.dev import cross, targets
from tools.dev.paths import ROOT


@pytest.fixture(scope="module", params=["linux-x64", pytest.param("linux-armv7", marks=slow)])
def phone(request, tmp_path_factory):
    """Runs the sample."""
    if request.param == "linux-x64":
        return lambda *arguments: output_of("phone", *arguments)
    target, work = targets.CROSS[request.param], tmp_path_factory.mktemp("phone")
    target.require_emulator()
    tree = Tree(target, cross.install(target.name))
    program = tree.build(work, ROOT / "samples" / "phone" / "phone.c")
    return lambda *arguments: tree.run(work, program, *arguments).stdout


def check(phone, recipe, graph, weights, rgba, x, folder):
    """`x` is what the network should be given for `rgba`. Returns the best class."""
    output_of("oarlock", "merge", graph, weights, "-o", folder / "model.merged")
    rgba.tofile(folder / "frame.rgba")
    lines = phone(recipe, folder / "model.merged", folder / "frame.rgba", rgba.shape[1], rgba.shape[0]).splitlines()
    classes, probabilities = np.array([line.split() for line in lines], float).T
    expected = load_opencv(graph, weights, ["prob"])({"data": x})[0].ravel()
    assert classes.tolist() == np.argsort(-expected)[:5].tolist()
    np.testing.assert_allclose(probabilities, np.sort(expected)[:-6:-1], rtol=0, atol=1e-4 * expected.max())
    return classes[0]


def test_mobilenet_with_seeded_weights(phone, models, tmp_path):
    graph, weights = models / "caffe/mobilenet_v1/mobilenet_deploy.prototxt", tmp_path / "seeded.caffemodel"
    weights.write_bytes(caffe_files.caffemodel(caffe_files.seeded_weights(graph)))
    rgba = np.random.default_rng(0).integers(0, 256, (240, 320, 4), np.uint8)
    bgr = cv2.resize(rgba[..., 2::-1].astype(np.float32), (224, 224))
    x = cv2.dnn.blobFromImage(bgr, 0.017, mean=(103.94, 116.78, 123.68))
    check(phone, "mobilenet", graph, weights, rgba, x, tmp_path)


@pytest.mark.parametrize("digit", [2, 3, 7])
def test_trained_lenet(phone, models, digit, tmp_path):
    grey = cv2.putText(np.zeros((56, 56), np.uint8), str(digit), (10, 46), cv2.FONT_HERSHEY_SIMPLEX, 1.7, 255, 5)
    x = cv2.resize(grey.astype(np.float32), (28, 28))[None, None] / 256
    folder = models / "caffe" / "lenet_mnist"
    files = folder / "lenet.prototxt", folder / "lenet_iter_10000.caffemodel"
    assert check(phone, "lenet", *files, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGBA), x, tmp_path) == digit
