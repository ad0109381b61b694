"""One model at one size, as each runtime gets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from bench import exports
from bench.models import QUANTISED, VARIED, Arrays, Model
from bench.runtimes import REDUCED_TOLERANCES, RUNTIMES, TOLERANCE, Settings, is_paddle, load_original


@dataclass(frozen=True)
class Case:
    files: dict[str, Path]  # For each runtime that can read the model.
    inputs: Arrays
    settings: Settings
    expected: Arrays  # From the runtime of the model's own format.
    tolerance: float = TOLERANCE
    ranks_rows: bool = False


def file_for(runtime: str, model: Model, inputs: Arrays) -> Path | None:
    reads = RUNTIMES[runtime].reads
    if reads in ("onnx", "ncnn") and not model.has_onnx:
        return None
    if reads == "ncnn":
        # It takes one picture at a time.
        (first, *others) = inputs.values()
        is_picture = not others and first.dtype == np.float32 and first.ndim == 4 and len(first) == 1
        return (
            exports.converted_to_ncnn(model.name, model.onnx(), first.shape)
            if is_picture and model.group not in (QUANTISED, *VARIED)
            else None
        )
    if reads == "paddle":
        return model.graph() if is_paddle(model.graph()) else None
    return model.graph() if reads == "both" else model.onnx()


def prepare(model: Model, runtimes: Sequence[str], batch: int, threads: int, precision: str = "fp32") -> Case:
    inputs = model.inputs(batch)
    files = {name: file for name in runtimes if (file := file_for(name, model, inputs))}
    outputs = load_original(model.graph())(inputs)
    tolerance = REDUCED_TOLERANCES.get("int8" if model.group == QUANTISED else precision, TOLERANCE)
    if not model.has_onnx:
        expected = {str(i): output for i, output in enumerate(outputs)}
        return Case(files, inputs, Settings(threads, precision=precision), expected, tolerance, model.ranks_rows)
    graph = onnx.load(model.onnx(), load_external_data=False).graph
    shapes = {name: list(array.shape) for name, array in inputs.items()}
    axes = {
        axis.dim_param: size
        for port in graph.input
        for axis, size in zip(port.type.tensor_type.shape.dim, shapes.get(port.name, []), strict=False)
        if axis.dim_param
    }
    expected = dict(zip((port.name for port in graph.output), outputs, strict=True))
    return Case(files, inputs, Settings(threads, shapes, axes, precision), expected, tolerance)
