"""Times runtimes in turns, so that a slow spell of the machine falls on them all."""

import os
import statistics
import time
from collections.abc import Mapping

from bench.runtimes import Arrays, Run

ROUNDS = 5
# Long enough for the last runtime's idle threads to stop spinning.
SETTLE_SECONDS = 0.25


def keep_to_cores(count: int) -> None:
    """For this process and those that it starts. The first cores are the likeliest to be serving interrupts."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-count:])


def medians_in_turns(runs: Mapping[str, Run], inputs: Arrays, seconds: float, threads: int) -> dict[str, float]:
    """In milliseconds."""
    samples: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, times in samples.items():
            if threads > 1:
                time.sleep(SETTLE_SECONDS)
            times += _burst(runs[name], inputs, seconds / ROUNDS / len(samples))
    return {name: 1e3 * statistics.median(times) for name, times in samples.items()}


def _burst(run: Run, inputs: Arrays, seconds: float) -> list[float]:
    run(inputs)  # Brings the weights back into the caches.
    times = []
    start = time.perf_counter()
    deadline = start + seconds
    while True:
        run(inputs)
        end = time.perf_counter()
        times.append(end - start)
        if end >= deadline:
            return times
        start = time.perf_counter()
