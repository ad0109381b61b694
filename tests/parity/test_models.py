"""Whole models against the runtime of their own format."""

from functools import partial

import numpy as np
import oarlock
import pytest

from bench import exports, models
from bench.runtimes import load_original
from tests.parity import tensor_stream
from tests.parity.interfaces import assert_same, c_program, call, through_c, through_command, through_legacy_calls

# Height, width and batch.
LINES = [(48, 192, 1), (48, 192, 6), (32, 100, 2)]
SIZES = {
    "ppocr_det": [(640, 640, 1), (192, 352, 2), (96, 960, 1)],
    "ppocr_cls": LINES,
    "ppocr_rec": [(32, 320, 1), (32, 100, 3)],
    "ppocr_cls_onnx": LINES[:2],
    "mtcnn_pnet": [(240, 320, 1), (12, 12, 5), (37, 53, 2), (12, 41, 1)],
    "face_mask": [(260, 260, 1), (260, 260, 3)],
    "yunet": [(320, 320, 1)],
    "picodet": [(320, 320, 1)],
    "mnist": [(28, 28, 1)],
}

SIZES_OF_CLASSIFIERS = [(1, 3, 224, 224), (3, 3, 97, 130)]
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


def check_every_interface(graph, arrays, folder):
    original = load_original(graph)
    model = oarlock.Model(graph, threads=1)
    for array in arrays:
        inputs = {model.inputs[0].name: array}
        expected = original(inputs)
        assert_same(list(model.run(inputs).values()), expected)
        assert_same(through_c(graph, model, inputs), expected)
        assert_same(through_command(graph, model, inputs, folder), expected)


@pytest.mark.parametrize("name", SIZES)
def test_trained_model(name, tmp_path):
    path, picture = models.TRAINED[name]
    check_every_interface(trained(path), [picture(*size)[picture.input] for size in SIZES[name]], tmp_path)


def test_fluid_folder_with_a_file_for_each_weight(tmp_path):
    check_every_interface(trained("paddle/fit_a_line/__model__"), [models.noise(1, 13), models.noise(7, 13)], tmp_path)


def test_detector_gives_each_images_boxes():
    path, picture = models.TRAINED["blazeface"]
    graph = trained(path)
    original, model = load_original(graph), oarlock.Model(graph)
    inputs = picture(256, 320, 2)
    (boxes,) = model.run(inputs).values()
    assert_same([boxes.values], original(inputs))
    alone = [len(original({"image": image[None]})[0]) for image in inputs["image"]]
    assert boxes.offsets == [[0, alone[0], sum(alone)]]


def test_sentences_of_different_lengths(tmp_path):
    graph, inputs = trained(models.LAC), models.sentences(30, 1, 52, 17)
    words, expected = inputs["words"], load_original(graph)(inputs)
    (tags,) = oarlock.Model(graph).run(inputs).values()
    assert_same([tags.values], expected)
    assert tags.offsets == words.offsets
    # To C and to the command, offsets are tensors like any other.
    offsets = np.array(words.offsets[0])
    received = call(c_program("run_model"), graph, stdin=tensor_stream.encode([words.values, offsets]))
    assert_same(tensor_stream.decode(received, [np.int64, np.int64]), [*expected, offsets])


@pytest.mark.parametrize("name", GENERATED)
def test_generated_model(name, tmp_path):
    graph, shapes = GENERATED[name]
    check_every_interface(graph(), [models.noise(*shape) for shape in shapes], tmp_path)


@pytest.mark.parametrize("name", ["ppocr_det", "face_mask"])
def test_legacy_calls_run_a_merged_model(name, tmp_path):
    path, picture = models.TRAINED[name]
    graph, inputs = trained(path), picture(*SIZES[name][1])
    expected = load_original(graph)(inputs)
    assert_same([through_legacy_calls(graph, inputs[picture.input], tmp_path)], [expected[0].ravel()])
