"""Build the wheel and the NuGet package of the CUDA module into dist/."""

import argparse

from tools.dev import cuda
from tools.dev.paths import DIST
from tools.dev.process import say


def run(args: argparse.Namespace) -> None:
    for package in cuda.pack(DIST):
        say(f"wrote {package}")
