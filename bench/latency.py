"""The time of one run in a warm process."""

import statistics
import time

from bench.case import Case
from bench.report import Figures
from bench.runtimes import RUNTIMES, TOLERANCE, Run, relative_error

ROUNDS = 5
# Long enough for the last runtime's idle threads to stop spinning.
SETTLE_SECONDS = 0.25


def measure(case: Case, seconds: float) -> dict[str, Figures]:
    """The runtimes take turns, so that a slow spell of the machine falls on them all."""
    runs: dict[str, Run] = {}
    results: dict[str, Figures] = {}
    outputs = {}
    for name, file in case.files.items():
        try:
            run = RUNTIMES[name].load(file, case.settings)
            outputs[name] = [output.copy() for output in run(case.inputs)]
            runs[name] = run
        except Exception as error:  # Each runtime has exceptions of its own.
            results[name] = {"failure": str(error)}

    expected = outputs.get("onnxruntime")
    for name, actual in outputs.items():
        if expected is None:
            results[name] = {"failure": "there is no result from ONNX Runtime to check it against"}
        elif (worst := max(relative_error(*pair) for pair in zip(actual, expected, strict=True))) > TOLERANCE:
            results[name] = {"failure": f"its outputs differ from ONNX Runtime's by {worst:.1e} of the largest"}
        else:
            results[name] = {"error": worst}

    samples: dict[str, list[float]] = {name: [] for name in runs if "failure" not in results[name]}
    for _ in range(ROUNDS):
        for name, times in samples.items():
            if case.settings.threads > 1:
                time.sleep(SETTLE_SECONDS)
            times += _burst(runs[name], case, seconds / ROUNDS / len(samples))
    for name, times in samples.items():
        results[name]["latency_ms"] = 1e3 * statistics.median(times)
    return results


def _burst(run: Run, case: Case, seconds: float) -> list[float]:
    run(case.inputs)  # Brings the weights back into the caches.
    times = []
    start = time.perf_counter()
    deadline = start + seconds
    while True:
        run(case.inputs)
        end = time.perf_counter()
        times.append(end - start)
        if end >= deadline:
            return times
        start = time.perf_counter()
