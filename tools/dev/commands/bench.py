"""Time Oarlock against the rival runtimes. Arguments go to `python -m bench`."""

import argparse

from tools.dev import cmake, environment
from tools.dev.process import call

FORWARDS_ARGUMENTS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--frameworks", action="store_true", help="time Caffe and TensorFlow models instead")


def run(args: argparse.Namespace) -> None:
    cmake.build()
    if args.frameworks:
        call(environment.FRAMEWORKS_PYTHON, "-m", "bench.frameworks", *args.forwarded, env=environment.frameworks())
    else:
        call(environment.RIVALS_PYTHON, "-m", "bench", *args.forwarded, env=environment.rivals())
