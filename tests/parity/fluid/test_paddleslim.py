"""Files from the quantisers behind PaddleSlim run in integers, and agree with Paddle Inference."""

import numpy as np
import oarlock
import paddle
import pytest
from paddle import nn
from paddle.quantization import ImperativeQuantAware
from paddle.static.quantization import PostTrainingQuantization

from bench.exports import graph_only
from bench.models import MissingModel, noise
from bench.runtimes import load_original
from tests.parity.paddle_operator import Weight, building

X = noise(2, 3, 20, 20)
INPUTS = [paddle.static.InputSpec([None, 3, 20, 20], "float32", "x")]


class Network(nn.Layer):
    """Five products: on a picture, with a shortcut, on rows of a sequence, before a reshape, and on vectors."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2D(3, 24, 3, padding=1), nn.Conv2D(24, 24, 1, bias_attr=False)
        self.rows, self.unbiased, self.last = nn.Linear(100, 32), nn.Linear(32, 16, bias_attr=False), nn.Linear(384, 50)
        self.relu, self.pool = nn.ReLU(), nn.MaxPool2D(2)

    def forward(self, x):
        x = self.pool(self.relu(self.first(x)))
        x = self.relu(self.second(x) + x).flatten(2)
        return self.last(self.unbiased(self.relu(self.rows(x))).reshape([-1, 384]))


def products(model):
    return [step.backend for step in model.steps() if any(op in step.op for op in ["Conv", "MatMul", "Product"])]


def check(graph, operator, count=5):
    assert operator.encode() in graph.read_bytes()
    model = oarlock.Model(graph)
    assert [backend[:7] for backend in products(model)] == ["cpu int"] * count
    (expected,), (actual,) = load_original(graph)({"x": X}), model.run({"x": X}).values()
    # A value on a tie may round the other way, which moves an output by one of its 255 steps at most.
    difference = np.abs(actual - expected) / (2 * np.abs(expected).max())
    assert difference.max() < 1.5 / 255
    assert difference.mean() < 0.1 / 255


@pytest.mark.parametrize("is_full", [False, True], ids=["products", "everything"])
@pytest.mark.parametrize("weights", ["abs_max", "channel_wise_abs_max"])
@pytest.mark.parametrize("is_linear", [False, True], ids=["fake_quantize", "quantize_linear"])
def test_quantised_after_training(is_linear, weights, is_full, tmp_path):
    paddle.seed(0)
    paddle.jit.save(Network(), str(tmp_path / "float"), INPUTS)
    with building():
        quantiser = PostTrainingQuantization(
            paddle.static.Executor(paddle.CPUPlace()),
            str(tmp_path),
            paddle.static.global_scope(),
            "float.pdmodel",
            "float.pdiparams",
            data_loader=paddle.io.DataLoader(
                list(zip(X)),
                [paddle.static.data("x", [-1, 3, 20, 20])],
                return_list=False,
                batch_size=len(X),
                places=paddle.CPUPlace(),
            ),
            algo="abs_max",
            quantizable_op_type=["conv2d", "matmul_v2"],
            is_full_quantize=is_full,
            weight_quantize_type=weights,
            onnx_format=is_linear,
        )
        quantiser.quantize()
        quantiser.save_quantized_model(str(tmp_path), "model.pdmodel", "model.pdiparams")
    check(tmp_path / "model.pdmodel", "dequantize_linear" if is_linear else "dequantize_max_abs")


@pytest.mark.parametrize("weights", ["abs_max", "channel_wise_abs_max"])
@pytest.mark.parametrize("is_linear", [False, True], ids=["fake_quantize", "quantize_linear"])
def test_quantised_in_training(is_linear, weights, tmp_path):
    paddle.seed(0)
    network = Network()
    quantiser = ImperativeQuantAware(weight_quantize_type=weights, moving_rate=0.0, onnx_format=is_linear)
    quantiser.quantize(network)
    network(paddle.to_tensor(X))
    network.eval()
    quantiser.save_quantized_model(network, str(tmp_path / "model"), INPUTS)
    check(tmp_path / "model.pdmodel", "dequantize_linear" if is_linear else "fake_quantize_dequantize")


@pytest.mark.parametrize("form", ["per_layer", "per_channel", "dequantised_first"])
def test_scales_that_are_found_as_the_model_runs(form, tmp_path):
    """The default of Fluid's quantiser."""
    with building() as program:
        x = program.declare("x", X)
        for kind, shape, channels in [("conv2d", (24, 3, 3, 3), 24), ("mul", (24 * 18 * 18, 50), 50)]:
            weights = program.declare(kind, Weight(np.round(noise(*shape) * 30).clip(-127, 127)))
            quantiser = "fake_quantize_dequantize_abs_max" if form == "dequantised_first" else "fake_quantize_abs_max"
            made = program.add(quantiser, {"X": x}, "Out OutScale")
            if kind == "conv2d":
                (x,) = program.add(kind, {"Input": made["Out"], "Filter": weights}, "Output")["Output"]
            else:
                (x,) = program.add(kind, {"X": made["Out"], "Y": weights}, "Out")["Out"]
            if form == "per_layer":
                inputs = {"X": x, "Scale": made["OutScale"]}
                (x,) = program.add("fake_dequantize_max_abs", inputs, "Out", max_range=9000.0)["Out"]
            elif form == "per_channel":
                inputs = {
                    "X": x,
                    "Scales": [program.declare(f"{kind}.scale", Weight(noise(channels) ** 2)), *made["OutScale"]],
                }
                (x,) = program.add("fake_channel_wise_dequantize_max_abs", inputs, "Out", quant_bits=[8, 8])["Out"]
        for variable in program.main.list_vars():
            variable.desc.set_dtype(paddle.float32)
        graph = program.save([x], tmp_path)
    check(graph, "abs_max", count=2)


def test_real_graph(tmp_path):
    try:
        graph = graph_only.write(graph_only.QUANTISED, tmp_path)
    except MissingModel as reason:
        pytest.skip(str(reason))
    inputs = graph_only.inputs(["image"], 224, 224)
    model = oarlock.Model(graph)
    assert [backend[:7] for backend in products(model)] == ["cpu int"] * 54
    original = load_original(graph)
    graph.with_suffix(".pdiparams").unlink()
    # Over so many layers one rounding that falls the other way changes others. Paddle shows how far that goes, when
    # its input is changed by a hundredth of a step or less.
    (expected,), (nudged,) = original(inputs), original({"image": inputs["image"] * np.float32(1.0001)})
    (actual,) = model.run(inputs).values()
    ours, its_own = (np.abs(np.log(scores / expected)).mean() for scores in (actual, nudged))
    assert ours < 1.5 * its_own < np.ptp(np.log(expected)) / 255
