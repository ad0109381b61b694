"""Oarlock and its rivals behind one interface, each at its fastest settings that still compute in fp32.

A runtime's package is imported only when it is used, so that a process can measure one of them alone.
"""

import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

Arrays = Mapping[str, np.ndarray]
Run = Callable[[Arrays], list[np.ndarray]]

TOLERANCE = 1e-4
# Beyond these, a result in a reduced precision is taken to be wrong and is not timed.
REDUCED_TOLERANCES = {"int16": 3e-2, "bf16": 0.3, "int8": 0.5}

# Measuring reports nothing to anyone. OpenVINO's telemetry starts with its converter, which it can do without.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
os.environ.setdefault("GLOG_minloglevel", "2")


@dataclass(frozen=True)
class Settings:
    threads: int = 1
    # For runtimes that gain from knowing the shapes: those of the inputs, and the sizes of ONNX's named axes.
    shapes: Mapping[str, list[int]] | None = None
    axes: Mapping[str, int] | None = None
    precision: str = "fp32"  # Rivals that do not offer it stay in fp32.


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """The largest difference over the largest expected magnitude; infinite if the shapes differ or there is a NaN."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.shape != expected.shape:
        return np.inf
    difference = np.abs(actual.astype(np.float64) - expected).max(initial=0)
    error = difference / np.abs(expected).max(initial=np.finfo(np.float32).tiny) if difference else 0
    return np.inf if np.isnan(error) else float(error)


def matched_rows(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The rows of `actual` in the order of their nearest in `expected`, if that pairs them all."""
    actual = np.asarray(actual)
    order = np.abs(expected[:, None] - actual).max(2).argmin(1)
    return actual[order] if len(set(order)) == len(actual) else actual


def judge(
    outputs: Iterable[np.ndarray], expected: Iterable[np.ndarray], tolerance: float, ranks_rows: bool = False
) -> dict[str, Any]:
    """The worst "error" of any output, and a "failure" too if that is beyond the tolerance."""
    pairs = zip(outputs, expected, strict=True)
    error = max(relative_error(matched_rows(ours, theirs) if ranks_rows else ours, theirs) for ours, theirs in pairs)
    if error <= tolerance:
        return {"error": error}
    return {"error": error, "failure": f"its outputs are off by {error:.1e} of the largest"}


def is_paddle(graph: Path) -> bool:
    return graph.suffix != ".onnx"


def paddle_weights(graph: Path) -> Path | None:
    """The combined weights of a Paddle graph."""
    weights = graph.with_name("__params__") if graph.name == "__model__" else graph.with_suffix(".pdiparams")
    return weights if weights.exists() else None


def load_oarlock(graph: Path, settings: Settings) -> Run:
    import oarlock

    model = oarlock.Model(graph, threads=settings.threads, precision=settings.precision)
    return lambda inputs: list(model.run(inputs).values())


def load_onnxruntime(graph: Path, settings: Settings, exact: bool = False) -> Run:
    """Unless it is `exact`, its 8-bit sums saturate on x86 processors without VNNI."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    for axis, size in (settings.axes or {}).items():
        options.add_free_dimension_override_by_name(axis, size)
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: session.run(names, inputs)


def load_openvino(graph: Path, settings: Settings) -> Run:
    import openvino

    core = openvino.Core()
    model = core.read_model(graph)
    if settings.shapes:
        model.reshape(dict(settings.shapes))
    config = {
        "INFERENCE_PRECISION_HINT": "bf16" if settings.precision == "bf16" else "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": settings.threads,
    }
    request = core.compile_model(model, "CPU", config).create_infer_request()
    return lambda inputs: list(request.infer(dict(inputs), share_inputs=True, share_outputs=True).values())


def load_paddle(
    graph: Path, settings: Settings, optimised: bool = True, adjust: Callable[[Any], None] = lambda config: None
) -> Run:
    """Unoptimised, it runs each operator as the file has it, on Paddle's plain kernels."""
    from paddle import inference

    weights = paddle_weights(graph)
    config = inference.Config(str(graph), str(weights)) if weights else inference.Config(str(graph.parent))
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(settings.threads)
    config.switch_ir_optim(optimised)
    if optimised:
        config.enable_mkldnn()
    else:
        config.disable_mkldnn()
    adjust(config)
    predictor = inference.create_predictor(config)
    handles = {name: predictor.get_input_handle(name) for name in predictor.get_input_names()}
    outputs = [predictor.get_output_handle(name) for name in predictor.get_output_names()]

    def run(inputs: Arrays) -> list[np.ndarray]:
        for name, handle in handles.items():
            handle.copy_from_cpu(np.asarray(inputs[name]))
            if offsets := getattr(inputs[name], "offsets", None):
                handle.set_lod(offsets)
        predictor.run()
        return [output.copy_to_cpu() for output in outputs]

    return run


def load_ncnn(graph: Path, settings: Settings) -> Run:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = settings.threads
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = False
    if net.load_param(str(graph)) or net.load_model(str(graph.with_suffix(".bin"))):
        raise RuntimeError("it cannot load the converted model")
    names = [f"out{index}" for index in range(len(net.output_names()))]

    def run(inputs: Arrays) -> list[np.ndarray]:
        (batch,) = inputs.values()
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(batch[0]))
            return [np.array(extractor.extract(name)[1], copy=None)[None] for name in names]

    return run


def load_original(graph: Path) -> Run:
    """The runtime of the file's own format, whose results are the expected ones."""
    if is_paddle(graph):
        return load_paddle(graph, Settings(), optimised=False)
    return load_onnxruntime(graph, Settings(), exact=True)


@dataclass(frozen=True)
class Runtime:
    load: Callable[[Path, Settings], Run]
    package: str
    library: str  # Its native code, as a pattern inside the package.
    reads: Literal["onnx", "paddle", "both", "ncnn"]
    isa_variable: str | None = None  # What caps its instruction set, if anything does.

    def folder(self) -> Path:
        spec = importlib.util.find_spec(self.package)
        assert spec and spec.origin, f"{self.package} is not installed"
        return Path(spec.origin).parent


OURS = "oarlock"
RUNTIMES = {
    OURS: Runtime(load_oarlock, "oarlock", "lib/libpaddle_capi_shared.so", "both", "OARLOCK_MAX_ISA"),
    "onnxruntime": Runtime(load_onnxruntime, "onnxruntime", "capi/onnxruntime_pybind11_state*.so", "onnx"),
    "openvino": Runtime(load_openvino, "openvino", "libs/libopenvino.so.*", "onnx", "ONEDNN_MAX_CPU_ISA"),
    "paddle": Runtime(load_paddle, "paddle", "base/libpaddle.so", "paddle", "ONEDNN_MAX_CPU_ISA"),
    "ncnn": Runtime(load_ncnn, "ncnn", "ncnn.*.so", "ncnn"),
}
