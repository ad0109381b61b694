"""Real architectures on generated weights, as PaddlePaddle 3 saves them in JSON and 2 in protobuf."""

import os

import numpy as np
import oarlock
import paddle
import pytest

from bench.exports.calibration import calibrate
from bench.models import noise
from tests.parity import graph_only
from tests.parity.interfaces import assert_same
from tests.parity.paddle_operator import IS_PADDLE_3, OWN_SUFFIX

SLOW = pytest.mark.skipif(not os.environ.get("OARLOCK_SLOW_TESTS"), reason="runs with ./dev parity --slow")
ARCHITECTURES = [name for name in paddle.vision.models.__all__ if name.islower()]
QUICK = ["mobilenet_v3_small", "squeezenet1_1"]


@pytest.mark.parametrize("name", graph_only.GRAPHS if IS_PADDLE_3 else graph_only.FLUID_GRAPHS)
def test_graph_without_weights(name, tmp_path):
    graph_only.check_against_paddle(name, tmp_path)


@pytest.mark.parametrize("name", graph_only.FLUID_GRAPHS)
def test_fluid_graph_without_weights_runs(name, tmp_path):
    graph, _, outputs = graph_only.prepare(name, tmp_path)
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


@pytest.mark.parametrize("name", [pytest.param(name, marks=() if name in QUICK else SLOW) for name in ARCHITECTURES])
def test_vision_architecture(name, tmp_path):
    paddle.seed(0)
    network = getattr(paddle.vision.models, name)()
    calibrate(network)
    check_network(network, [None, 3, 224, 224], [noise(1, 3, 224, 224)], tmp_path)


class Decoder(paddle.nn.Layer):
    """Python's own loop and branch, as paddle.jit translates them."""

    def __init__(self):
        super().__init__()
        self.cell = paddle.nn.GRUCell(6, 6)

    def forward(self, x):
        state, table, states = x[:1] * 0, paddle.zeros([9, 6]), []
        for i in range(paddle.shape(x)[0]):
            row = x[i].unsqueeze(0)
            state = self.cell(row, state)[0] if row.sum() > 0 else state - row
            table[i] = state[0]
            states.append(state)
        return paddle.concat(states), table


def test_model_with_a_loop(tmp_path):
    paddle.seed(0)
    check_network(Decoder(), [None, 6], [noise(1, 6), noise(9, 6)], tmp_path)


def test_transformer_encoder(tmp_path):
    paddle.seed(0)
    network = paddle.nn.TransformerEncoder(paddle.nn.TransformerEncoderLayer(64, 4, 128, activation="gelu"), 2)
    network.eval()
    check_network(network, [None, None, 64], [noise(1, 7, 64), noise(3, 20, 64)], tmp_path)
