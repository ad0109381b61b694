"""Files from ONNX Runtime's quantiser run in integers, and agree with ONNX Runtime."""

import numpy as np
import oarlock
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from bench.runtimes import load_original
from tests.bindings.models import model, port

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((2, 3, 20, 20), np.float32)


def weights(*shape):
    return RANDOM.standard_normal(shape, np.float32) / np.float32(np.sqrt(np.prod(shape[1:])))


NETWORK = model(
    [
        ("Conv", ["x", "w1", "b"], "c1", {"pads": [1] * 4}),
        ("Relu", ["c1"], "r1"),
        ("MaxPool", ["r1"], "p", {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("Conv", ["p", "w2", "b"], "c2"),
        ("Add", ["c2", "p"], "sum"),
        ("Flatten", ["sum"], "flat"),
        ("MatMul", ["flat", "w3"], "y"),
    ],
    [port("x", X.shape)],
    [port("y", [2, 50])],
    w1=weights(24, 3, 3, 3),
    w2=weights(24, 24, 1, 1),
    w3=weights(2400, 50),
    b=weights(24),
)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([{"x": X}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("weight_type", [QuantType.QInt8, QuantType.QUInt8], ids=str)
@pytest.mark.parametrize("kind", [QuantFormat.QDQ, QuantFormat.QOperator, "dynamic"], ids=str)
def test_quantised_network(tmp_path, kind, weight_type, per_channel):
    source, target = tmp_path / "float.onnx", tmp_path / "quantised.onnx"
    onnx.save(NETWORK, source)
    options = {"weight_type": weight_type, "per_channel": per_channel}
    if kind == "dynamic":
        quantization.quantize_dynamic(source, target, **options)
    else:
        quantization.quantize_static(source, target, Calibration(), kind, activation_type=QuantType.QUInt8, **options)
    (expected,) = load_original(target)({"x": X})

    ours = oarlock.Model(target)
    assert sum(step.backend.startswith("cpu int") for step in ours.steps()) == 3
    # A value on a tie may round the other way, which moves an output by one of its 255 steps at most.
    difference = np.abs(ours.run({"x": X})["y"] - expected) / np.ptp(expected)
    assert difference.max() < 1.5 / 255
    assert difference.mean() < 0.1 / 255
