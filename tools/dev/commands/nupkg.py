"""Build the NuGet package into dist/.

Every runtime but linux-x64 needs the compilers of `./dev cross`.
"""

import argparse

from tools.dev import dotnet
from tools.dev.paths import DIST
from tools.dev.process import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runtime", nargs="+", choices=dotnet.RUNTIMES, default=list(dotnet.RUNTIMES), help="default: all"
    )


def run(args: argparse.Namespace) -> None:
    say(f"wrote {dotnet.pack(args.runtime, DIST)}")
