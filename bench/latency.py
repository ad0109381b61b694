"""The time of one run in a warm process."""

import statistics
import time

from bench import native
from bench.case import Case
from bench.report import Figures
from bench.runtimes import OURS, RUNTIMES, TOLERANCE, Run, relative_error

ROUNDS = 5
# A rival that rounds more coarsely than we may is still timed: leaving it out could only flatter us.
RIVAL_TOLERANCE = 1e-2
# Long enough for the last runtime's idle threads to stop spinning.
SETTLE_SECONDS = 0.25


def measure(case: Case, seconds: float, through_c: bool) -> dict[str, Figures]:
    """The runtimes take turns, so that a slow spell of the machine falls on them all."""
    runs: dict[str, Run] = {}
    results: dict[str, Figures] = {}
    for name, file in case.files.items():
        try:
            if through_c:
                run = native.load(name, file, case.inputs, case.expected)
            else:
                run = RUNTIMES[name].load(file, case.settings)
            error = max(relative_error(*pair) for pair in zip(run(case.inputs), case.expected.values(), strict=True))
        except Exception as failure:  # Each runtime has exceptions of its own.
            results[name] = {"failure": str(failure)}
            continue
        if error > (TOLERANCE if name == OURS else RIVAL_TOLERANCE):
            results[name] = {"failure": f"its outputs are off by {error:.1e} of the largest"}
        else:
            results[name], runs[name] = {"error": error}, run

    samples: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, times in samples.items():
            if case.settings.threads > 1:
                time.sleep(SETTLE_SECONDS)
            times += _burst(runs[name], case, seconds / ROUNDS / len(samples))
    for name, times in samples.items():
        results[name]["latency_ms"] = 1e3 * statistics.median(times) / (native.REPEATS if through_c else 1)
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
