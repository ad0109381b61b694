"""Test oarlock.ray on a Ray cluster of two nodes on this machine. Other arguments go to pytest, or to the benchmark."""

import argparse

from tools.dev import cmake, environment
from tools.dev.process import call

FORWARDS_ARGUMENTS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bench", action="store_true", help="time it beside plain processes instead")


def run(args: argparse.Namespace) -> None:
    cmake.build()
    command = ["bench.ray_data"] if args.bench else ["pytest", "-q", "-otestpaths=tests/ray"]
    call(environment.RAY_PYTHON, "-m", *command, *args.forwarded, env=environment.ray())
