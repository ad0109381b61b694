"""Run every check, those too slow for CI included. Set OARLOCK_MODELS to check real models too."""

import argparse
import shutil
import time

from tools.dev import targets
from tools.dev.paths import ROOT
from tools.dev.process import DevError, call, say


def run(args: argparse.Namespace) -> None:
    summary: list[str] = []
    for command in (
        ["test"],
        ["demo"],
        ["lint"],
        ["parity", "--slow"],
        ["parity", "--fluid", "--slow"],
        ["onednn", "--test"],
        ["ray"],
        ["parity", "--frameworks", "--slow"],
        *([["test-cuda"]] if shutil.which("nvcc") else []),
        ["test", "--sanitize"],
        ["test", "--sanitize-threads"],
        ["soak"],
        ["build", "--preset", targets.WINDOWS_X86_CLANG.name, "--target", "paddle_capi_whole"],
        *(["cross", name, "--test"] for name in targets.CROSS),
        ["audit", "--target", *targets.SHIPPED],
        ["test-packages", "--slow"],
    ):
        start, result = time.monotonic(), "passed"
        try:
            call(ROOT / "dev", *command)
        except DevError:  # A failure does not hide the later checks.
            result = "FAILED"
        summary.append(f"{result} in {time.monotonic() - start:.0f} s: ./dev {' '.join(command)}")
        say(summary[-1])
    print(*summary, sep="\n")
    if any(line.startswith("FAILED") for line in summary):
        raise DevError("some checks failed")
