"""Saves an architecture of paddle.vision with seeded weights."""

import sys
from pathlib import Path

import numpy as np
import paddle


def calibrate(network: paddle.nn.Layer) -> None:
    """Gives every batch normalisation uneven factors and the statistics of a real batch.

    With their initial values the layers would do nothing, and activations would vanish or explode with depth.
    """
    random = np.random.default_rng(0)
    for layer in network.sublayers():
        if hasattr(layer, "_variance"):
            layer.weight.set_value(random.uniform(0.5, 1.0, layer.weight.shape).astype(np.float32))
            layer.bias.set_value(random.normal(0.3, 0.3, layer.bias.shape).astype(np.float32))
            layer._momentum = 0.0
    network.train()
    with paddle.no_grad():
        network(paddle.to_tensor(random.standard_normal((2, 3, 224, 224), np.float32)))
    network.eval()


def main(name: str, folder: str) -> None:
    paddle.seed(0)
    network = getattr(paddle.vision.models, name)()
    calibrate(network)
    side = 224 if name.startswith(("shufflenet", "googlenet")) else None  # Their code needs to know the size.
    image = paddle.static.InputSpec([None, 3, side, side], "float32", "x")
    paddle.jit.save(network, str(Path(folder) / "model"), [image])


if __name__ == "__main__":
    main(*sys.argv[1:])
