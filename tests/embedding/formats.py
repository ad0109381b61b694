"""One dense layer in every format, as the files that people have, and a small convolutional network."""

import numpy as np
import onnx

from tests.bindings import models
from tests.formats import caffe
from tests.formats import test_tensorflow as tensorflow
from tests.legacy.networks import Network
from tests.support import paddle_files, paddle_json
from tests.support.paddle_files import field

WEIGHT = np.random.default_rng(0).standard_normal((6, 3), np.float32)
X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(2, 6)
Y = X @ WEIGHT


def _onnx(folder):
    ports = [models.port("x", ["n", 6])], [models.port("y", ["n", 3])]
    model = models.model([("MatMul", ["x", "w"], "y")], *ports, w=WEIGHT)
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    return folder / "model.onnx"


def _paddle(folder):
    product = paddle_files.operator("mul", {"X": "x", "Y": "w"}, {"Out": "y"})
    graph = paddle_files.graph([product], {"x": (-1, 6)}, ["y"], {"w": WEIGHT})
    return paddle_files.write(folder, {"model.pdmodel": graph, "model.pdiparams": paddle_files.record(WEIGHT)})


def _paddle_3(folder):
    operators = [
        {"#": "p", "A": [0, 1, 1, "w"], "O": paddle_json.result(1, WEIGHT.shape)},
        paddle_json.operator("1.data", [], 2, [-1, 6], name="x"),
        paddle_json.operator("1.matmul", [2, 1], 3, [-1, 3]),
        paddle_json.operator("1.fetch", [3], 4, [-1, 3], name="y", col=0),
    ]
    files = {"model.json": paddle_json.document(operators), "model.pdiparams": paddle_files.record(WEIGHT)}
    return paddle_files.write(folder, files)


def _legacy(folder):
    network = Network()
    network.add("fc", [network.data(6, name="x")], 3, weights=[WEIGHT], name="y")
    return network.save(folder)


def _caffe(folder):
    layer = caffe.layer("InnerProduct", ["x"], ["y"], "inner_product_param { num_output: 3 bias_term: false }")
    return caffe.write(folder, caffe.inputs({"x": X}) + layer, {"y": [WEIGHT.T]})


def _tensorflow(folder):
    def node(name, op, inputs=(), **attributes):
        entries = [field(1, key) + field(2, value) for key, value in attributes.items()]
        return field(1, field(1, name) + field(2, op) + field(3, list(inputs)) + field(5, entries))

    tensor = field(1, 1) + field(2, field(2, [field(1, size) for size in WEIGHT.shape])) + field(4, WEIGHT.tobytes())
    graph = node("x", "Placeholder", dtype=field(6, 1)) + node("w", "Const", value=field(8, tensor))
    return paddle_files.write(folder, {"graph.pb": graph + node("y", "MatMul", ["x", "w"])})


def _tensorflow_text(folder):
    values = " ".join(f"float_val: {value!r}" for value in WEIGHT.ravel().tolist())
    graph = tensorflow.placeholder("x") + tensorflow.constant("w", values, shape=WEIGHT.shape)
    return paddle_files.write(folder, {"graph.pbtxt": (graph + tensorflow.node("y", "MatMul", "x", "w")).encode()})


WRITERS = {
    writer.__name__[1:]: writer
    for writer in (_onnx, _paddle, _paddle_3, _legacy, _caffe, _tensorflow, _tensorflow_text)
}


def convolutional():
    """Takes a picture of any size, and has a step of each of the CPU back end's main kinds."""
    random, same = np.random.default_rng(0), {"pads": [1, 1, 1, 1]}
    nodes = [
        ("Conv", ["x", "first"], "a", same),
        ("Relu", ["a"], "b"),
        ("Conv", ["b", "depthwise"], "c", {**same, "group": 32}),
        ("GlobalAveragePool", ["c"], "mean"),
        ("Sigmoid", ["mean"], "gate"),
        ("Mul", ["c", "gate"], "d"),
        ("MaxPool", ["d"], "e", {**same, "kernel_shape": [3, 3], "strides": [2, 2]}),
        ("Conv", ["e", "dense"], "f", same),
        ("Conv", ["f", "last"], "y"),
    ]
    shapes = {"first": (32, 3, 3, 3), "depthwise": (32, 1, 3, 3), "dense": (32, 32, 3, 3), "last": (1, 32, 1, 1)}
    weights = {name: random.standard_normal(shape, np.float32) / 8 for name, shape in shapes.items()}
    return models.model(nodes, [models.port("x", [1, 3, "h", "w"])], [models.port("y")], **weights)
