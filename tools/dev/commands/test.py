"""Build, then run the C++ and Python tests."""

import argparse

from tools.dev import cmake, environment
from tools.dev.paths import PYTHON
from tools.dev.process import call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sanitize", action="store_true", help="run the C++ tests alone, under ASan and UBSan")
    parser.add_argument("--sanitize-threads", action="store_true", help="run the C++ tests alone, under TSan")


def run(args: argparse.Namespace) -> None:
    preset = "sanitize" if args.sanitize else "sanitize-threads" if args.sanitize_threads else "native"
    cmake.test(preset)
    if preset == "native":
        # These have commands of their own.
        ignored = (f"--ignore=tests/{folder}" for folder in ("parity", "audit", "packages", "ray"))
        call(PYTHON, "-m", "pytest", "-q", *ignored, env=environment.base())
