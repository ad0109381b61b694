"""Converts a Paddle model with Paddle's own converter, for the rivals that read only ONNX."""

import sys
from pathlib import Path

import onnx
import paddle2onnx

from bench.runtimes import paddle_weights


def main(graph: str, folder: str, *options: str) -> None:
    weights = str(paddle_weights(Path(graph)))
    # Operator set 14 is the first with HardSwish.
    model = onnx.load_from_string(paddle2onnx.export(graph, weights, opset_version=14, verbose=False))
    # Paddle's squeeze leaves axes that are not 1, and ONNX's fails on them.
    if "--keep-axes" in options:
        for node in model.graph.node:
            if node.op_type == "Squeeze":
                node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output))
        for port in model.graph.output:
            port.type.tensor_type.ClearField("shape")
    # Paddle does not hold inputs to their declared sizes, but ONNX Runtime would.
    del model.graph.value_info[:]
    for port in [*model.graph.input, *model.graph.output]:
        for index, axis in enumerate(port.type.tensor_type.shape.dim):
            axis.dim_param = f"{port.name}.{index}"
    onnx.save(model, Path(folder) / "model.onnx")


if __name__ == "__main__":
    main(*sys.argv[1:])
