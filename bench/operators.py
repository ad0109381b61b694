"""Times single ONNX operators beside ONNX Runtime on one thread, to find those that a model could lose its time in.

An image operator pays here for two changes of layout, which inside a network cancel out.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import oarlock
import onnx
from onnx import TensorProto, helper, numpy_helper

from bench.models import noise
from bench.runtimes import OURS, TOLERANCE, Settings, load_oarlock, load_onnxruntime
from bench.turns import keep_to_cores, medians_in_turns

SECONDS = 0.2


@dataclass(frozen=True)
class Case:
    operator: str
    inputs: list[np.ndarray]
    constants: list[np.ndarray | None]  # They follow the inputs; None leaves one out.
    attributes: dict[str, Any]

    def label(self) -> str:
        shapes = ["x".join(map(str, array.shape)) for array in self.inputs]
        settings = [f"{name}={value}" for name, value in self.attributes.items() if name != "pads"]
        return " ".join([self.operator, str(self.inputs[0].dtype), *shapes, *settings])

    def feed(self) -> dict[str, np.ndarray]:
        return {f"x{index}": array for index, array in enumerate(self.inputs)}

    def model(self) -> onnx.ModelProto:
        constants = {f"c{index}": array for index, array in enumerate(self.constants) if array is not None}
        names = [*self.feed(), *("" if array is None else f"c{index}" for index, array in enumerate(self.constants))]
        outputs = ["y", "positions"] if self.operator == "TopK" else ["y"]
        graph = helper.make_graph(
            [helper.make_node(self.operator, names, outputs, **self.attributes)],
            self.operator,
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
                for name, array in self.feed().items()
            ],
            [onnx.ValueInfoProto(name="y")],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def cases() -> Iterator[Case]:
    def case(operator: str, inputs: list[np.ndarray], *constants: Any, **attributes: Any) -> Case:
        return Case(operator, inputs, [None if value is None else np.asarray(value) for value in constants], attributes)

    def indices(limit: int, *shape: int) -> np.ndarray:
        return np.random.default_rng(shape).integers(0, limit, shape)

    image, tokens, volume = noise(1, 64, 80, 80), noise(1, 128, 768), noise(1, 16, 8, 28, 28)
    mask, channels, double = image > 0, noise(64), np.array([1, 1, 2, 2], np.float32)
    yield case("ArgMax", [noise(1, 19, 256, 256)], axis=1)
    yield case("ArgMax", [noise(1, 40, 6625)], axis=2)
    yield case("TopK", [noise(1, 24000)], [300])
    yield case("TopK", [noise(4096, 64)], [2])
    yield case("Softmax", [noise(16000, 2)])
    yield case("CumSum", [tokens], 1)
    yield case("ReduceProd", [1 + tokens / 100], [2])
    yield case("Greater", [image], np.float32(0))
    yield case("Equal", [indices(9, 400000)], 3)
    yield case("And", [mask, mask])
    yield case("Where", [mask, image, -image])
    yield case("Trilu", [noise(12, 128, 128)])
    yield case("Cast", [indices(256, *image.shape).astype(np.uint8)], to=TensorProto.FLOAT)
    yield case("Cast", [image], to=TensorProto.FLOAT16)
    yield from (case(name, [image]) for name in ["Gelu", "Mish", "Elu", "Sign", "Atan"])
    yield case("Tan", [image / 4])
    yield case("Pow", [abs(image)], np.float32(2.2))
    yield case("GroupNormalization", [image], channels, channels, num_groups=8)
    yield case("Pad", [image], [0, 0, 1, 1] * 2, mode="reflect")
    yield case("Expand", [noise(1, 64, 1, 1)], image.shape)
    yield case("DepthToSpace", [image], blocksize=2, mode="CRD")
    yield case("GatherElements", [noise(12, 128, 512), indices(512, 12, 128, 128)], axis=2)
    yield case("ScatterElements", [noise(9000, 64), indices(9000, 3000, 64), noise(3000, 64)], reduction="add")
    yield case("NonZero", [image > 1])
    yield case("Resize", [image], None, double, mode="linear")
    yield case("GridSample", [noise(8, 32, 40, 40), noise(8, 300, 4, 2) / 2])
    yield case("MaxPool", [noise(1, 256, 20, 20)], kernel_shape=[13, 13], pads=[6] * 4)
    yield case("MaxPool", [noise(1, 1, 512, 512)], kernel_shape=[9, 9], pads=[4] * 4)
    yield case("MaxPool", [volume], kernel_shape=[2, 2, 2], strides=[2, 2, 2])
    yield case("Conv", [volume], noise(32, 16, 3, 3, 3), pads=[1] * 6)
    yield case("Conv", [noise(1, 256, 20, 20)], noise(64, 256, 3, 3), dilations=[12, 12], pads=[12] * 4)
    yield case("Conv", [noise(1, 3, 256, 256)], noise(3, 1, 5, 5), group=3, pads=[2] * 4)
    yield case("Conv", [image], noise(128, 1, 3, 3), group=64, pads=[1] * 4)
    yield case("Conv", [noise(1, 256, 31, 31), noise(256, 1, 7, 7)], group=256)
    yield case("ConvTranspose", [image], noise(64, 1, 4, 4), group=64, strides=[2, 2], pads=[1] * 4)
    yield case("ConvTranspose", [volume], noise(16, 8, 2, 2, 2), strides=[2, 2, 2])
    yield case("MatMul", [noise(12, 1, 1500), noise(12, 1500, 64)])
    yield case("MatMul", [noise(256, 256).astype(np.float64)], noise(256, 256).astype(np.float64))
    yield case("DFT", [noise(100, 512, 1)], None, 1, onesided=1)


def measure(case: Case, file: Path) -> tuple[float, str]:
    """ONNX Runtime's time over ours, and a line of the table."""
    onnx.save(case.model(), file)
    runs = {OURS: load_oarlock(file, Settings()), "rival": load_onnxruntime(file, Settings())}
    actual, expected = (run(case.feed())[0].astype(np.float64) for run in runs.values())
    np.testing.assert_allclose(actual, expected, atol=TOLERANCE * np.abs(expected).max(), err_msg=case.label())
    ours, rival = medians_in_turns(runs, case.feed(), SECONDS, threads=1).values()
    is_plain = any(step.backend == "reference" for step in oarlock.Model(file).steps())
    return rival / ours, f"{ours:8.3f}{rival:8.3f}  {case.label()}{' (reference back end)' if is_plain else ''}"


def report() -> str:
    keep_to_cores(1)
    with tempfile.TemporaryDirectory() as folder:
        rows = sorted(measure(case, Path(folder) / "model.onnx") for case in cases())
    return "\n".join([" ratio    ours     ORT  (median ms)", *(f"{ratio:6.2f}{line}" for ratio, line in rows)])
