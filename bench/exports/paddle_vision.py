"""Saves an architecture of paddle.vision with seeded weights."""

import sys
from pathlib import Path

import paddle

from bench.exports.calibration import calibrate


def main(name: str, folder: str) -> None:
    paddle.seed(0)
    network = getattr(paddle.vision.models, name)()
    calibrate(network)
    side = 224 if name.startswith(("shufflenet", "googlenet")) else None  # Their code needs to know the size.
    image = paddle.static.InputSpec([None, 3, side, side], "float32", "x")
    paddle.jit.save(network, str(Path(folder) / "model"), [image])


if __name__ == "__main__":
    main(*sys.argv[1:])
