"""Networks with seeded weights, which PaddlePaddle 3 saves as JSON and version 2 as protobuf."""

import sqlite3  # noqa: F401 - Python's newer libstdc++ has to be loaded before PaddlePaddle 2 brings in the system's.
import sys
from functools import partial
from pathlib import Path
from typing import Any

import paddle

from bench.exports.calibration import calibrate

ARCHITECTURES = [name for name in paddle.vision.models.__all__ if name.islower()]


class Decoder(paddle.nn.Layer):
    """Python's own loop and branch, as paddle.jit translates them."""

    def __init__(self, width: int, most_steps: int) -> None:
        super().__init__()
        self.cell, self.table_shape = paddle.nn.GRUCell(width, width), [most_steps, width]

    def forward(self, x: Any) -> Any:
        state, table, states = x[:1] * 0, paddle.zeros(self.table_shape), []
        for i in range(paddle.shape(x)[0]):
            row = x[i].unsqueeze(0)
            state = self.cell(row, state)[0] if row.sum() > 0 else state - row
            table[i] = state[0]
            states.append(state)
        return paddle.concat(states), table


def decoder(width: int, most_steps: int) -> Any:
    paddle.seed(0)
    return Decoder(width, most_steps)


def encoder(width: int, heads: int, layers: int) -> Any:
    paddle.seed(0)
    layer = paddle.nn.TransformerEncoderLayer(width, heads, 4 * width, activation="gelu")
    network = paddle.nn.TransformerEncoder(layer, layers)
    network.eval()
    return network


def vision(name: str) -> Any:
    paddle.seed(0)
    network = getattr(paddle.vision.models, name)()
    calibrate(network)
    return network


# Each network, with the shape that it declares and the one that it is given.
OTHERS = {
    "encoder": (partial(encoder, 384, 12, 6), [None, None, 384], (1, 128, 384)),
    "loop": (partial(decoder, 256, 100), [None, 256], (100, 256)),
}


def save(name: str, folder: str | Path) -> None:
    """At the sizes that are timed."""
    network = OTHERS[name][0]() if name in OTHERS else vision(name)
    declared = OTHERS[name][1] if name in OTHERS else [None, 3, 224, 224]
    paddle.jit.save(network, str(Path(folder) / "model"), [paddle.static.InputSpec(declared, "float32", "x")])


if __name__ == "__main__":
    save(*sys.argv[1:])
