"""Time Oarlock against the rival runtimes. Arguments go to `python -m bench`."""

import argparse

from tools.dev import cmake, environment
from tools.dev.process import call

FORWARDS_ARGUMENTS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--frameworks", action="store_true", help="time Caffe and TensorFlow models instead")
    parser.add_argument("--paddle", action="store_true", help="time every Paddle model beside Paddle Inference instead")
    parser.add_argument(
        "--scaling", action="store_true", help="time boxes and sequences at ten times their size instead"
    )


def run(args: argparse.Namespace) -> None:
    cmake.build()
    if args.frameworks:
        call(environment.FRAMEWORKS_PYTHON, "-m", "bench.frameworks", *args.forwarded, env=environment.frameworks())
    elif args.paddle:
        # Both are installed first, since the newer has the older save its protobuf files.
        versions = {environment.RIVALS_PYTHON: environment.rivals(), environment.PADDLE2_PYTHON: environment.paddle2()}
        for python, env in versions.items():
            call(python, "-m", "bench.paddle_suite", *args.forwarded, env=env)
    elif args.scaling:
        call(environment.PADDLE2_PYTHON, "-m", "bench.scaling", env=environment.paddle2())
    else:
        call(environment.RIVALS_PYTHON, "-m", "bench", *args.forwarded, env=environment.rivals())
