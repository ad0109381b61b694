"""The same networks as ONNX files, to show that the format costs nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench.frameworks import caffe_files
from bench.frameworks.caffe_files import field


class _Writer:
    """A graph whose input is x and whose output is that of its last node."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, inputs: list[str], arrays: list[np.ndarray], **attributes: Any) -> str:
        names = [f"constant{len(self.constants) + i}" for i in range(len(arrays))]
        self.constants.extend(map(numpy_helper.from_array, arrays, names))
        self.nodes.append(helper.make_node(operator, inputs + names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def save(self, shape: Sequence[int | None], path: Path) -> None:
        source = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
        result = helper.make_tensor_value_info(self.nodes[-1].output[0], onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, path.stem, [source], [result], self.constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def from_keras_lstm(model: Any, path: Path) -> None:
    """With ONNX's own LSTM operator, which tf2onnx does not find in the loops of Keras 3."""
    writer = _Writer()
    x = writer.add("Transpose", ["x"], [], perm=[1, 0, 2])
    for layer in model.layers[:-1]:
        w, r, b = (
            np.concatenate([np.split(array.T, 4)[gate] for gate in (0, 3, 1, 2)])[None] for array in layer.get_weights()
        )
        steps = writer.add("LSTM", [x], [w, r, np.hstack([b, 0 * b])], hidden_size=layer.units)
        x = writer.add("Squeeze", [steps], [np.array([1])])
    writer.add("Gemm", [writer.add("Gather", [x], [np.array(-1)])], model.layers[-1].get_weights())
    writer.save(model.input_shape, path)


def from_tensorflow(graph: Path, source: str, result: str, path: Path) -> None:
    import tensorflow as tf
    import tf2onnx

    nodes = tf.compat.v1.GraphDef.FromString(graph.read_bytes())
    tf2onnx.convert.from_graph_def(
        nodes, input_names=[f"{source}:0"], output_names=[f"{result}:0"], opset=17, output_path=str(path)
    )


def from_caffe(prototxt: Path, weights: caffe_files.Weights, path: Path) -> None:
    """For the layers of the MobileNets. As from a usual exporter, the image size is fixed."""
    writer = _Writer()
    add, blobs = writer.add, {"data": "x"}
    for layer in caffe_files.parse(prototxt.read_text())["layer"]:
        kind, inputs = field(layer, "type"), [blobs[name] for name in layer["bottom"]]
        arrays = list(weights.get(field(layer, "name"), []))
        if kind == "Convolution":
            pad, stride, group = (
                int(field(layer, f"convolution_param.{name}", default))
                for name, default in (("pad", 0), ("stride", 1), ("group", 1))
            )
            result = add("Conv", inputs, arrays, pads=[pad] * 4, strides=[stride] * 2, group=group)
        elif kind == "BatchNorm":
            mean, variance = arrays[0] / arrays[2], arrays[1] / arrays[2]
            result = add("BatchNormalization", inputs, [np.ones_like(mean), np.zeros_like(mean), mean, variance])
        elif kind == "Scale":
            result = add("Add", [add("Mul", inputs, [arrays[0][:, None, None]])], [arrays[1][:, None, None]])
        elif kind == "Softmax":
            result = add("Softmax", inputs, [], axis=1)
        else:
            result = add({"ReLU": "Relu", "Eltwise": "Add", "Pooling": "GlobalAveragePool"}[kind], inputs, [])
        blobs[field(layer, "top")] = result

    writer.save([1, 3, 224, 224], path)
