"""Build, then run the C++ and Python tests."""

import argparse

from tools.dev import cmake, environment
from tools.dev.paths import PYTHON
from tools.dev.process import JOBS, call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sanitize", action="store_true", help="run the C++ tests alone, under ASan and UBSan")


def run(args: argparse.Namespace) -> None:
    folder = cmake.build("sanitize" if args.sanitize else "native", ["all", "tests"])
    env = environment.base()
    call("ctest", "--test-dir", folder, "--output-on-failure", "--parallel", str(JOBS), env=env)
    if not args.sanitize:
        call(PYTHON, "-m", "pytest", "-q", "--ignore=tests/parity", "--ignore=tests/audit", env=env)
