"""Compile the CUDA module for every supported card, and run the checks of it that need no GPU."""

import argparse

from tools.dev import cmake, cuda, environment
from tools.dev.paths import PYTHON
from tools.dev.process import call


def run(args: argparse.Namespace) -> None:
    cmake.build()
    env = {**environment.base(), "OARLOCK_MODULE_PATH": str(cuda.build() / "lib")}
    call(PYTHON, "-m", "pytest", "-q", "tests/cuda", env=env)
