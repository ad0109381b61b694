"""The same networks as ONNX files, to show that the format costs nothing."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench.frameworks import caffe_files
from bench.frameworks.caffe_files import field


def from_tensorflow(graph: Path, source: str, result: str, path: Path) -> None:
    import tensorflow as tf
    import tf2onnx

    nodes = tf.compat.v1.GraphDef.FromString(graph.read_bytes())
    tf2onnx.convert.from_graph_def(
        nodes, input_names=[f"{source}:0"], output_names=[f"{result}:0"], opset=17, output_path=str(path)
    )


def from_caffe(prototxt: Path, weights: caffe_files.Weights, path: Path) -> None:
    """For the layers of the MobileNets. As from a usual exporter, the image size is fixed."""
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []
    blobs = {"data": "data"}

    def add(operator: str, inputs: list[str], arrays: list[np.ndarray], **attributes: object) -> str:
        names = [f"constant{len(constants) + i}" for i in range(len(arrays))]
        constants.extend(map(numpy_helper.from_array, arrays, names))
        nodes.append(helper.make_node(operator, inputs + names, [f"value{len(nodes)}"], **attributes))  # type: ignore[arg-type]
        return nodes[-1].output[0]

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

    sources, results = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("data", [1, 3, 224, 224]), (result, None))
    )
    graph = helper.make_graph(nodes, prototxt.stem, sources, results, initializer=constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
