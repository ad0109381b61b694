"""The time of one run in a warm process."""

from bench import native
from bench.case import Case
from bench.report import Figures
from bench.runtimes import OURS, RUNTIMES, Run, judge
from bench.turns import medians_in_turns

# A rival that rounds more coarsely than we may is still timed: leaving it out could only flatter us.
RIVAL_TOLERANCE = 1e-2


def measure(case: Case, seconds: float, through_c: bool) -> dict[str, Figures]:
    runs: dict[str, Run] = {}
    results: dict[str, Figures] = {}
    for name, file in case.files.items():
        try:
            if through_c:
                run = native.load(name, file, case.inputs, case.expected)
            else:
                run = RUNTIMES[name].load(file, case.settings)
            tolerance = max(case.tolerance, 0 if name == OURS else RIVAL_TOLERANCE)
            results[name] = judge(run(case.inputs), case.expected.values(), tolerance, case.ranks_rows)
        except Exception as failure:  # Each runtime has exceptions of its own.
            results[name] = {"failure": str(failure)}
        if "failure" not in results[name]:
            runs[name] = run

    for name, median in medians_in_turns(runs, case.inputs, seconds, case.settings.threads).items():
        results[name]["latency_ms"] = median / (native.REPEATS if through_c else 1)
    return results
