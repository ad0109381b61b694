"""What Python is too slow to measure: the processor's peak, and models that run in less time than a Python call."""

import ctypes
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.runtimes import OURS, RUNTIMES, Arrays, Run
from tools.dev import conda
from tools.dev.paths import DEPS, ROOT

REPEATS = 1000
DROP_IN = "paddle_inference"


class Buffer(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_size_t),
        ("bytes", ctypes.c_size_t),
    ]


def _compile(name: str, *options: str | Path) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / f"{name}.so"
        source = Path(__file__).with_name(f"{name}.c")
        subprocess.run([os.environ["CC"], "-O2", "-shared", "-fPIC", source, "-o", library, *options], check=True)
        return ctypes.CDLL(str(library))


def peak_gflops(isa: str | None) -> float:
    """The best rate of fp32 multiply-adds that one core reaches."""
    work = _compile("peak", "-march=haswell" if isa == "avx2" else "-march=native").multiply_and_add
    work.restype = ctypes.c_double
    rates = []
    for _ in range(30):
        start = time.perf_counter()
        rates.append(work() / (time.perf_counter() - start))
    return max(rates) / 1e9


def _headers_and_library(runtime: str) -> tuple[Path, Path]:
    if runtime == DROP_IN:
        library = _headers_and_library(OURS)[1].with_name("libpaddle_inference_c.so")
        return ROOT / "companions" / "paddle_inference_c" / "include", library
    package = RUNTIMES[runtime].folder()
    if runtime == OURS:
        return ROOT / "capi" / "include", package / RUNTIMES[runtime].library
    if runtime == "openvino":
        return package / "include", next(package.glob("libs/libopenvino_c.so*"))
    # The wheel has the library but no header. The C API only grows, so an older header serves.
    prefix = DEPS / "onnxruntime-headers"
    if not any(prefix.rglob("onnxruntime_c_api.h")):
        conda.provision(prefix, ["onnxruntime-cpp==1.24.2 *cpu"])
    return next(prefix.rglob("onnxruntime_c_api.h")).parent, next(package.glob("capi/libonnxruntime.so*"))


def load(runtime: str, graph: Path, inputs: Arrays, outputs: Arrays, repeats: int = REPEATS) -> Run:
    """A function that runs the model `repeats` times on `inputs`. `outputs` gives the result's name and shape."""
    headers, library = _headers_and_library(runtime)
    ctypes.CDLL(str(library))
    caller = _compile(runtime, "-isystem", headers, "-I", ROOT / "capi" / "include", library)
    arrays = {**inputs, **{name: np.zeros_like(array) for name, array in outputs.items()}}
    buffers = [
        Buffer(name.encode(), array.ctypes.data, (ctypes.c_int64 * array.ndim)(*array.shape), array.ndim, array.nbytes)
        for name, array in arrays.items()
    ]
    if caller.caller_open(os.fsencode(graph), *map(ctypes.byref, buffers)):
        raise RuntimeError("its C API could not load the model")

    def run(_: Arrays) -> list[np.ndarray]:
        if caller.caller_repeat(repeats):
            raise RuntimeError("its C API could not run the model")
        return [arrays[name] for name in outputs]

    return run
