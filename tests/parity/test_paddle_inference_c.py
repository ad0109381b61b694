"""libpaddle_inference_c against Paddle Inference: the same names, descriptions, values and LoD."""

import numpy as np
import paddle
import pytest
from paddle import inference

from bench import models
from bench.runtimes import load_original, paddle_weights
from tests.paddle_inference_c import client
from tests.parity.interfaces import assert_same
from tests.parity.test_models import SIZES, trained


def check(graph, feeds):
    """Returns the last outputs."""
    weights, original = paddle_weights(graph), load_original(graph)
    config = inference.Config(str(graph), str(weights)) if weights else inference.Config(str(graph.parent))
    config.disable_glog_info()
    config.switch_ir_optim(False)
    theirs = inference.create_predictor(config)
    configs = [client.config_for(graph if weights else graph.parent, weights)]
    if weights:
        configs.append(client.config_in_memory(graph.read_bytes(), weights.read_bytes()))
    predictors = [client.Predictor(config) for config in configs]
    for inputs in feeds:
        expected = original(inputs)
        for ours in predictors:
            assert (ours.inputs, ours.outputs) == (theirs.get_input_names(), theirs.get_output_names())
            outputs = ours.run(inputs)
            assert_same([np.asarray(output) for output in outputs], expected)
    return outputs


@pytest.mark.parametrize("name", ["ppocr_det", "ppocr_cls", "ppocr_rec", "mtcnn_pnet", "face_mask"])
def test_trained_model(name):
    path, picture = models.TRAINED[name]
    check(trained(path), [picture(*size) for size in SIZES[name][-2:]])


def test_paddle_3_file(tmp_path):
    paddle.seed(0)
    network = paddle.nn.GRU(8, 5)
    paddle.jit.save(network, str(tmp_path / "model"), [paddle.static.InputSpec([None, None, 8], "float32", "x")])
    check(tmp_path / "model.json", [{"x": models.noise(2, 7, 8)}])


def test_sentences():
    inputs = models.sentences(30, 1, 17)
    [tags] = check(trained(models.LAC), [inputs])
    assert tags.offsets == inputs["words"].offsets


def test_boxes_of_each_image():
    path, picture = models.TRAINED["blazeface"]
    inputs, original = picture(256, 320, 2), load_original(trained(path))
    [boxes] = check(trained(path), [inputs])
    first, second = (len(original({"image": image[None]})[0]) for image in inputs["image"])
    assert boxes.offsets == [[0, first, first + second]]
