"""Build a self-contained Python wheel into dist/."""

import argparse
import sys
from pathlib import Path

from tools.dev import wheel
from tools.dev.paths import DIST
from tools.dev.process import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    parser.add_argument("--python", default=version, metavar="3.X", help=f"default: that of python3, {version}")
    parser.add_argument("--output", type=Path, default=DIST, metavar="FOLDER")


def run(args: argparse.Namespace) -> None:
    say(f"wrote {wheel.build(args.python, args.output.resolve())}")
