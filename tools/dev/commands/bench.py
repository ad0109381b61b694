"""Time Oarlock against the rival runtimes. Arguments go to `python -m bench`."""

import argparse

from tools.dev import cmake, environment
from tools.dev.process import call

FORWARDS_ARGUMENTS = True


def run(args: argparse.Namespace) -> None:
    cmake.build()
    call(environment.RIVALS_PYTHON, "-m", "bench", *args.forwarded, env=environment.rivals())
