"""Run every check, those too slow for CI included. Set OARLOCK_MODELS to check real models too."""

import argparse
import shutil

from tools.dev import targets
from tools.dev.paths import ROOT
from tools.dev.process import call


def run(args: argparse.Namespace) -> None:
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
        call(ROOT / "dev", *command)
