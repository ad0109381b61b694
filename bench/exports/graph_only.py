"""Gives seeded weights and inputs to the real Paddle graphs that come without weights."""

import gzip
import json
import math
from pathlib import Path

import numpy as np
from paddle.base.proto import framework_pb2

from bench import models
from tests.support.paddle_files import DENSE_TENSOR, record

QUANTISED = "resnet50_int8_slim.pdmodel"
# The height and width of each one's picture: in use, and in a quick test.
GRAPHS = {
    **{f"PP-OCRv5_{size}_det.json": ((640, 640), (64, 96)) for size in ["mobile", "server"]},
    **{f"PP-OCRv5_{size}_rec.json": ((48, 320), (48, 80)) for size in ["mobile", "server"]},
    "ch_PP-OCRv4_det.pdmodel": ((640, 640), (64, 96)),
    "ch_PP-OCRv4_rec.pdmodel": ((48, 320), (48, 80)),
    "deeplab_segmentation.pdmodel": ((513, 513), (65, 97)),
    "mobilenet_v1_fluid.pdmodel": ((224, 224), (224, 224)),
    "mobilenet_v2_fluid.pdmodel": ((224, 224), (224, 224)),
    "picodet_layout.pdmodel": ((800, 608), (800, 608)),
    "resnet50_fluid.pdmodel": ((224, 224), (224, 224)),
    "slanet_table.pdmodel": ((488, 488), (96, 96)),
}
# Only PaddlePaddle 2 runs these.
FLUID_GRAPHS = {
    "faster_rcnn_fpn.pdmodel": ((480, 640), (64, 96)),
    "ssd_mobilenet.pdmodel": ((300, 300), (300, 300)),
    "yolov3.pdmodel": ((608, 608), (96, 96)),
    QUANTISED: ((224, 224), (224, 224)),
}


def _weight_shapes(name: str, content: bytes) -> dict[str, list[int]]:
    if name.endswith(".json"):
        operators = json.loads(content)["program"]["regions"][0]["blocks"][0]["ops"]
        return {one["A"][3]: one["O"]["TT"]["D"][1] for one in operators if one["#"] == "p"}
    variables = framework_pb2.ProgramDesc.FromString(content).blocks[0].vars
    weights = [one for one in variables if one.persistable and one.type.type == DENSE_TENSOR]
    return {one.name: list(one.type.ListFields()[1][1].tensor.dims) for one in weights}


def _weight(name: str, shape: list[int], random: np.random.Generator) -> np.ndarray:
    """Vectors are positive, since some are variances. If scores faded or saturated, boxes would tie."""
    is_residual = name.startswith(("faster_rcnn", "yolov3", "resnet"))
    if len(shape) < 2:
        return random.uniform(0.2, 0.6, shape) if is_residual else random.uniform(0.8, 1.2, shape)
    inputs = shape[0] if len(shape) == 2 else math.prod(shape[1:])
    return (random.random(shape, np.float32) - 0.5) * ((3 if is_residual else 4) / math.sqrt(inputs))


def _quantise(weights: dict[str, np.ndarray], content: bytes) -> None:
    """Makes each layer's weights whole numbers of the step that the graph states, and gives activations room."""
    makers: dict[str, dict[str, str]] = {}
    for operator in framework_pb2.ProgramDesc.FromString(content).blocks[0].ops:
        inputs = {slot.parameter: slot.arguments[0] for slot in operator.inputs if slot.arguments}
        makers |= {name: inputs for slot in operator.outputs for name in slot.arguments}
        if "InScale" in inputs:
            weights[inputs["InScale"]] *= 30
        if operator.type == "fake_dequantize_max_abs":
            layer = makers[inputs["X"]]
            name = layer.get("Filter") or layer["Y"]
            (max_range,) = (attribute.f for attribute in operator.attrs if attribute.name == "max_range")
            weights[name] = np.clip(np.round(weights[name] * max_range / 127), -127, 127)


def write(name: str, folder: Path) -> Path:
    content = gzip.decompress(models.trained(f"paddle/graph-only/{name}.gz").read_bytes())
    random = np.random.default_rng(0)
    weights = {key: _weight(name, shape, random) for key, shape in sorted(_weight_shapes(name, content).items())}
    if name == QUANTISED:
        _quantise(weights, content)
    graph = folder / name
    graph.write_bytes(content)
    with graph.with_suffix(".pdiparams").open("wb") as file:
        file.writelines(map(record, weights.values()))
    return graph


def inputs(names: list[str], height: int, width: int) -> models.Arrays:
    info = np.array([[height, width, 1]], np.float32)
    known = {"im_info": info, "im_shape": info, "im_size": np.array([[height, width]], np.int32)}
    return {name: known.get(name, models.noise(1, 3, height, width)) for name in names}
