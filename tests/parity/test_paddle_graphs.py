"""Real architectures on generated weights, as PaddlePaddle 3 saves them in JSON and 2 in protobuf."""

import os

import numpy as np
import oarlock
import paddle
import pytest

from bench.exports import graph_only, paddle_networks
from bench.models import MissingModel, noise
from bench.runtimes import load_original
from tests.parity.interfaces import assert_same
from tests.parity.paddle_operator import IS_PADDLE_3, OWN_SUFFIX

SLOW = pytest.mark.skipif(not os.environ.get("OARLOCK_SLOW_TESTS"), reason="runs with ./dev parity --slow")
QUICK = ["mobilenet_v3_small", "squeezenet1_1"]
# The results of the quantised one depend on how each rounding falls; fluid/test_paddleslim.py compares them.
FLOAT_FLUID_GRAPHS = [name for name in graph_only.FLUID_GRAPHS if name != graph_only.QUANTISED]


def run_graph(name, folder):
    try:
        graph = graph_only.write(name, folder)
    except MissingModel as reason:
        pytest.skip(str(reason))
    model = oarlock.Model(graph, threads=1)
    _, size = (graph_only.GRAPHS | graph_only.FLUID_GRAPHS)[name]
    inputs = graph_only.inputs([port.name for port in model.inputs], *size)
    return graph, inputs, [np.asarray(output) for output in model.run(inputs).values()]


@pytest.mark.parametrize("name", graph_only.GRAPHS if IS_PADDLE_3 else FLOAT_FLUID_GRAPHS)
def test_graph_without_weights(name, tmp_path):
    graph, inputs, outputs = run_graph(name, tmp_path)
    assert_same(outputs, load_original(graph)(inputs))
    graph.with_suffix(".pdiparams").unlink()


@pytest.mark.parametrize("name", graph_only.FLUID_GRAPHS)
def test_fluid_graph_without_weights_runs(name, tmp_path):
    graph, _, outputs = run_graph(name, tmp_path)
    graph.with_suffix(".pdiparams").unlink()
    assert all(output.size > 0 and np.isfinite(output).all() for output in outputs)


def check_network(network, shape, arrays, folder):
    with paddle.no_grad():
        expected = [[y.numpy() for y in paddle.utils.flatten(network(paddle.to_tensor(x)))] for x in arrays]
    paddle.jit.save(network, str(folder / "model"), [paddle.static.InputSpec(shape, "float32", "x")])
    model = oarlock.Model(folder / f"model{OWN_SUFFIX}", threads=1)
    (folder / "model.pdiparams").unlink()
    for x, outputs in zip(arrays, expected, strict=True):
        assert_same(list(model.run({"x": x}).values()), outputs)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else SLOW) for name in paddle_networks.ARCHITECTURES]
)
def test_vision_architecture(name, tmp_path):
    check_network(paddle_networks.vision(name), [None, 3, 224, 224], [noise(1, 3, 224, 224)], tmp_path)


def test_model_with_a_loop(tmp_path):
    check_network(paddle_networks.decoder(6, 9), [None, 6], [noise(1, 6), noise(9, 6)], tmp_path)


class Stack(paddle.nn.Layer):
    """Python's own list, as paddle.jit translates it."""

    def __init__(self):
        super().__init__()
        self.layer = paddle.nn.Linear(6, 6)

    def forward(self, x):
        rows = []
        for i in range(paddle.shape(x)[0]):
            rows.append(self.layer(x[i].unsqueeze(0)))
        last = rows.pop()
        return paddle.concat(rows) * last.sum(), paddle.concat(rows[1:])


def test_model_that_pops_and_slices_a_list(tmp_path):
    paddle.seed(0)
    check_network(Stack(), [None, 6], [noise(3, 6), noise(7, 6)], tmp_path)


def test_transformer_encoder(tmp_path):
    check_network(paddle_networks.encoder(64, 4, 2), [None, None, 64], [noise(1, 7, 64), noise(3, 20, 64)], tmp_path)
