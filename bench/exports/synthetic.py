"""Writes small ONNX models with seeded weights."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

RANDOM = np.random.default_rng(0)


def weight(name: str, *shape: int) -> TensorProto:
    return numpy_helper.from_array((RANDOM.standard_normal(shape) / np.sqrt(shape[-1])).astype(np.float32), name)


def port(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def perceptron() -> onnx.GraphProto:
    widths = [32, 64, 64, 10]
    nodes, weights, x = [], [], "x"
    for i in range(3):
        weights += [weight(f"w{i}", widths[i + 1], widths[i]), weight(f"b{i}", widths[i + 1])]
        nodes.append(helper.make_node("Gemm", [x, f"w{i}", f"b{i}"], [x := f"dense{i}"], transB=1))
        if i < 2:
            nodes.append(helper.make_node("Relu", [x], [x := f"relu{i}"]))
    return helper.make_graph(nodes, "perceptron", [port("x", "batch", 32)], [port(x, "batch", 10)], weights)


def recurrent(cell: str, gates: int, **attributes: int) -> onnx.GraphProto:
    """Two bidirectional layers of 256 units, laid out as PyTorch exports them."""
    hidden = 256
    nodes, weights, x = [], [numpy_helper.from_array(np.array([0, 0, -1]), "joined")], "x"
    for i, width in enumerate([hidden, 2 * hidden]):
        rows = gates * hidden
        weights += [weight(f"w{i}", 2, rows, width), weight(f"r{i}", 2, rows, hidden), weight(f"b{i}", 2, 2 * rows)]
        inputs = [x, f"w{i}", f"r{i}", f"b{i}"]
        settings = {"hidden_size": hidden, "direction": "bidirectional", **attributes}
        nodes += [
            helper.make_node(cell, inputs, [f"states{i}"], None, None, None, None, **settings),
            helper.make_node("Transpose", [f"states{i}"], [f"paired{i}"], perm=[0, 2, 1, 3]),
            helper.make_node("Reshape", [f"paired{i}", "joined"], [x := f"layer{i}"]),
        ]
    ports = [port("x", "steps", "batch", hidden)], [port(x, "steps", "batch", 2 * hidden)]
    return helper.make_graph(nodes, cell, *ports, weights)


GRAPHS: dict[str, Callable[[], onnx.GraphProto]] = {
    "perceptron": perceptron,
    "bilstm": partial(recurrent, "LSTM", 4),
    "bigru": partial(recurrent, "GRU", 3, linear_before_reset=1),
}


def main(name: str, folder: str) -> None:
    model = helper.make_model(GRAPHS[name](), opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, Path(folder) / "model.onnx")


if __name__ == "__main__":
    main(*sys.argv[1:])
