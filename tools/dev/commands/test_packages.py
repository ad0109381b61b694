"""Build the wheel, the NuGet package and the jar, and use each from a new project.

Other arguments go to pytest.
"""

import argparse

from tools.dev import cmake, environment
from tools.dev.paths import PYTHON
from tools.dev.process import call

FORWARDS_ARGUMENTS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--slow", action="store_true", help="also install from git, and pack every .NET runtime")


def run(args: argparse.Namespace) -> None:
    cmake.build()
    env = {**environment.base(), "OARLOCK_SLOW_TESTS": "1" if args.slow else ""}
    call(PYTHON, "-m", "pytest", "-q", "-o", "testpaths=tests/packages", *args.forwarded, env=env)
