"""Layers that cuBLASLt and cuDNN take by the default rule, against PyTorch in float64. They need a GPU."""

import io
import os
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import oarlock
import torch
from torch import nn

from tests.cuda.on_device import free_bytes

# An error near 1e-3 in fp32 would mean that a library had used tf32.
TOLERANCES = {"fp32": 2e-5, "tf32": 5e-3, "fp16": 5e-3}


class Recurrent(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x)[0]


def feed_forward():
    return nn.Sequential(nn.Linear(768, 3072), nn.GELU(), nn.Linear(3072, 768), nn.LayerNorm(768))


def bottleneck():
    return nn.Sequential(nn.Conv2d(1024, 256, 1), nn.ReLU(), nn.Conv2d(256, 256, 3, padding=1), nn.ReLU())


def volume():
    return nn.Sequential(nn.Conv3d(3, 16, 3, 2, 1), nn.ReLU(), nn.ConvTranspose3d(16, 8, 2, 2))


# The network, its input's shape, the libraries that it needs, and whether Hopper prefers the module's own kernels.
CASES = {
    "feed-forward": (feed_forward, (32, 128, 768), {"cublaslt"}, True),
    "bottleneck": (bottleneck, (32, 1024, 14, 14), {"cublaslt", "cudnn"}, True),
    "volume": (volume, (2, 3, 8, 20, 20), {"cudnn"}, False),
    "wide LSTM": (lambda: Recurrent(nn.LSTM(16, 2100)), (5, 3, 16), {"cublaslt"}, False),
    "batched GRU": (lambda: Recurrent(nn.GRU(16, 256, bidirectional=True)), (7, 1024, 16), {"cublaslt"}, False),
}


@torch.no_grad()
def prepare(name):
    """Returns the model's file, its inputs and its result."""
    torch.manual_seed(0)
    network, x, file = CASES[name][0]().eval(), torch.randn(CASES[name][1]), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (x,), file, input_names=["x"], output_names=["y"], dynamo=False)
    return file.getvalue(), {"x": x.numpy()}, network.double()(x.double()).numpy()


def libraries_of(model, inputs):
    backends = {step.backend for step in model.profile(inputs)}
    return {backend.removeprefix("cuda ") for backend in backends - {"cuda", "view"}}


class Libraries(unittest.TestCase):
    def check(self, actual, expected, precision):
        self.assertLess(np.abs(actual - expected).max() / np.abs(expected).max(), TOLERANCES[precision])

    def test_results_and_choices(self):
        is_hopper = torch.cuda.get_device_capability() == (9, 0)
        for name, (_, _, libraries, has_rival) in CASES.items():
            file, inputs, expected = prepare(name)
            for precision in TOLERANCES:
                with self.subTest(name, precision=precision):
                    model = oarlock.Model(file, device="cuda", precision=precision)
                    # The kernels between the calls are launched one by one, then as new graphs, then as kept ones.
                    for _ in range(3):
                        self.check(model.run(inputs)["y"], expected, precision)
                    stays = is_hopper and has_rival and precision != "tf32"
                    self.assertEqual(libraries_of(model, inputs), set() if stays else libraries)

    def test_they_can_be_turned_off(self):
        file, inputs, expected = prepare("bottleneck")
        with mock.patch.dict(os.environ, OARLOCK_CUDA_LIBRARIES="never"):
            model = oarlock.Model(file, device="cuda", precision="tf32")
            self.check(model.run(inputs)["y"], expected, "tf32")
            self.assertEqual(libraries_of(model, inputs), set())

    def test_threads_share_a_model_while_the_device_is_synchronised(self):
        file, inputs, expected = prepare("bottleneck")
        model = oarlock.Model(file, device="cuda", precision="tf32")

        def run(_):
            torch.cuda.synchronize()
            return model.run(inputs)["y"]

        with ThreadPoolExecutor(4) as pool:
            for result in pool.map(run, range(40)):
                self.check(result, expected, "tf32")

    def test_destroying_a_model_returns_its_memory(self):
        file, inputs, _ = prepare("bottleneck")

        def use_and_close():
            with oarlock.Model(file, device="cuda", precision="tf32") as model:
                model.run(inputs)
            return free_bytes()

        before = use_and_close()  # The driver keeps the libraries' code.
        self.assertGreaterEqual(min(use_and_close() for _ in range(3)), before)
