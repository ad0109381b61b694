"""Run a command with the pinned tools, the built `oarlock` command and the built Python package on the path."""

import argparse
import os

from tools.dev import environment
from tools.dev.process import DevError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rivals", action="store_true", help="use the Python that has the rival runtimes")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)


def run(args: argparse.Namespace) -> None:
    env = environment.rivals() if args.rivals else environment.base()
    try:
        os.execvpe(args.program, [args.program, *args.arguments], env)
    except OSError as error:
        raise DevError(f"cannot run {args.program}: {error.strerror}") from error
