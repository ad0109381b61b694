"""Build, then run the C++ and Python tests."""

import argparse

from tools.dev import cmake, environment
from tools.dev.paths import PYTHON
from tools.dev.process import call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sanitize", action="store_true", help="run the C++ tests alone, under ASan and UBSan")


def run(args: argparse.Namespace) -> None:
    cmake.test("sanitize" if args.sanitize else "native")
    if not args.sanitize:
        # These have commands of their own.
        ignored = (f"--ignore=tests/{folder}" for folder in ("parity", "audit", "packages", "ray"))
        call(PYTHON, "-m", "pytest", "-q", *ignored, env=environment.base())
