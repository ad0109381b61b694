"""Gives seeded weights and inputs to the real graphs that come without weights."""

import gzip
import json
import math

import numpy as np
import oarlock
import pytest
from paddle.base.proto import framework_pb2

from bench import models
from bench.runtimes import load_original
from tests.parity.interfaces import assert_same
from tests.support.paddle_files import DENSE_TENSOR, record

# The height and width of each one's picture.
GRAPHS = {
    **{f"PP-OCRv5_{size}_det.json": (64, 96) for size in ["mobile", "server"]},
    **{f"PP-OCRv5_{size}_rec.json": (48, 80) for size in ["mobile", "server"]},
    "ch_PP-OCRv4_det.pdmodel": (64, 96),
    "ch_PP-OCRv4_rec.pdmodel": (48, 80),
    "deeplab_segmentation.pdmodel": (65, 97),
    "mobilenet_v1_fluid.pdmodel": (224, 224),
    "mobilenet_v2_fluid.pdmodel": (224, 224),
    "picodet_layout.pdmodel": (800, 608),
    "resnet50_fluid.pdmodel": (224, 224),
    "slanet_table.pdmodel": (96, 96),
}
# PaddlePaddle 3 no longer runs these, or its results depend on how a rounding falls.
FLUID_GRAPHS = {
    "faster_rcnn_fpn.pdmodel": (64, 96),
    "ssd_mobilenet.pdmodel": (300, 300),
    "yolov3.pdmodel": (96, 96),
    "resnet50_int8_slim.pdmodel": (224, 224),
}


def _weight_shapes(name, content):
    if name.endswith(".json"):
        operators = json.loads(content)["program"]["regions"][0]["blocks"][0]["ops"]
        return {one["A"][3]: one["O"]["TT"]["D"][1] for one in operators if one["#"] == "p"}
    variables = framework_pb2.ProgramDesc.FromString(content).blocks[0].vars
    weights = [one for one in variables if one.persistable and one.type.type == DENSE_TENSOR]
    return {one.name: list(one.type.ListFields()[1][1].tensor.dims) for one in weights}


def _weight(name, shape, random):
    """Vectors are positive, since some are variances. If scores faded or saturated, boxes would tie."""
    is_residual = name.startswith(("faster_rcnn", "yolov3", "resnet"))
    if len(shape) < 2:
        return random.uniform(0.2, 0.6, shape) if is_residual else random.uniform(0.8, 1.2, shape)
    inputs = shape[0] if len(shape) == 2 else math.prod(shape[1:])
    return (random.random(shape, np.float32) - 0.5) * ((3 if is_residual else 4) / math.sqrt(inputs))


def prepare(name, folder):
    try:
        content = gzip.decompress(models.trained(f"paddle/graph-only/{name}.gz").read_bytes())
    except models.MissingModel as reason:
        pytest.skip(str(reason))
    graph, random = folder / name, np.random.default_rng(0)
    graph.write_bytes(content)
    with graph.with_suffix(".pdiparams").open("wb") as file:
        file.writelines(
            record(_weight(name, shape, random)) for _, shape in sorted(_weight_shapes(name, content).items())
        )
    model = oarlock.Model(graph, threads=1)
    height, width = (GRAPHS | FLUID_GRAPHS)[name]
    info = np.array([[height, width, 1]], np.float32)
    known = {"im_info": info, "im_shape": info, "im_size": np.array([[height, width]], np.int32)}
    inputs = {port.name: known.get(port.name, models.noise(1, 3, height, width)) for port in model.inputs}
    return graph, inputs, [np.asarray(output) for output in model.run(inputs).values()]


def check_against_paddle(name, folder):
    graph, inputs, outputs = prepare(name, folder)
    assert_same(outputs, load_original(graph)(inputs))
    graph.with_suffix(".pdiparams").unlink()
