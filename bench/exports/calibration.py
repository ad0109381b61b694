"""Makes a freshly built Paddle network behave like a trained one."""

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
