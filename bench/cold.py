"""The time to the first result and the peak memory of a new process, with the files in the system's cache.

Both count the runtime's native library, the load and one run. Neither counts the interpreter, the runtime's Python
modules or the inputs.
"""

import ctypes
import importlib
import json
import pickle
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from bench.report import Figures
from bench.runtimes import RUNTIMES, Arrays, Settings

if TYPE_CHECKING:
    from bench.case import Case

ROUNDS = 3


def measure(case: "Case", runtimes: list[str]) -> dict[str, Figures]:
    samples: dict[str, list[list[float]]] = {name: [] for name in runtimes}
    for _ in range(ROUNDS):
        for name in runtimes:
            job = pickle.dumps((name, case.files[name], case.settings, case.inputs))
            child = subprocess.run([sys.executable, "-m", "bench.cold"], input=job, capture_output=True, check=False)
            if child.returncode != 0:
                raise RuntimeError(f"{name} failed in a new process:\n{child.stderr.decode(errors='replace')}")
            samples[name].append(json.loads(child.stdout.splitlines()[-1]))
    return {
        name: {
            "first_result_ms": statistics.median(1e3 * seconds for seconds, _ in rounds),
            "peak_mb": statistics.median(size / 1e6 for _, size in rounds),
        }
        for name, rounds in samples.items()
    }


def _resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _cost(work: Callable[[], object]) -> tuple[float, int]:
    """The seconds that `work` takes, and how far it raises the resident memory at its peak."""
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = _resident_bytes("VmRSS")
    start = time.perf_counter()
    kept = work()
    cost = time.perf_counter() - start, _resident_bytes("VmHWM") - before
    del kept  # Only now, so that freeing the model is not timed.
    return cost


def _measure_here(name: str, file: Path, settings: Settings, inputs: Arrays) -> list[float]:
    runtime = RUNTIMES[name]
    library = next(runtime.folder().glob(runtime.library))
    opening = _cost(lambda: ctypes.CDLL(str(library)))
    importlib.import_module(runtime.package)

    def first_result() -> object:
        run = runtime.load(file, settings)
        return run, run(inputs)

    return [a + b for a, b in zip(opening, _cost(first_result), strict=True)]


if __name__ == "__main__":
    print(json.dumps(_measure_here(*pickle.load(sys.stdin.buffer))))
