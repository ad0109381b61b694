"""One model at one size, as each runtime gets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from bench.models import Arrays, Model
from bench.runtimes import RUNTIMES, Settings, paddle_weights


@dataclass(frozen=True)
class Case:
    files: dict[str, Path]  # For each runtime that can read the model.
    inputs: Arrays
    settings: Settings


def prepare(model: Model, runtimes: Sequence[str], batch: int, threads: int) -> Case:
    graph, as_onnx = model.graph(), model.onnx()
    files = {}
    for name in runtimes:
        if RUNTIMES[name].reads_paddle and paddle_weights(graph):
            files[name] = graph
        elif RUNTIMES[name].reads_onnx:
            files[name] = as_onnx
    inputs = model.inputs(batch)
    shapes = {name: list(array.shape) for name, array in inputs.items()}
    axes = {
        axis.dim_param: size
        for port in onnx.load(as_onnx, load_external_data=False).graph.input
        for axis, size in zip(port.type.tensor_type.shape.dim, shapes.get(port.name, []), strict=False)
        if axis.dim_param
    }
    return Case(files, inputs, Settings(threads, shapes, axes))
