"""Pack headers, libraries, samples and licence notices into dist/, one archive for each target."""

import argparse

from tools.dev import sdk, targets
from tools.dev.paths import DIST
from tools.dev.process import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", nargs="+", choices=targets.SHIPPED, default=targets.SHIPPED, help="default: all")


def run(args: argparse.Namespace) -> None:
    for name in args.target:
        say(f"wrote {sdk.pack(targets.SHIPPED[name], DIST)}")
