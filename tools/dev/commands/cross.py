"""Build the libraries for another platform, and install to build/install-TARGET.

This needs some of Debian's cross tools, and names those that are missing.
"""

import argparse

from tools.dev import cross, targets
from tools.dev.process import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", choices=targets.CROSS)
    parser.add_argument("--test", action="store_true", help="then run the C++ tests under Wine or QEMU")


def run(args: argparse.Namespace) -> None:
    say(f"installed {cross.install(args.target)}")
    if args.test:
        cross.test(args.target)
