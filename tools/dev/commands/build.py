"""Build the libraries, the command and the Python package, and install to build/install."""

import argparse

from tools.dev import cmake
from tools.dev.paths import BUILD


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", nargs="+", help="build only these targets, and install nothing")
    parser.add_argument("--preset", default="native", help="a preset of CMakePresets.json, such as sanitize")
    parser.add_argument("-D", dest="options", action="append", default=[], metavar="NAME=VALUE", help="a CMake option")


def run(args: argparse.Namespace) -> None:
    folder = cmake.build(args.preset, args.target or ["all"], [f"-D{option}" for option in args.options])
    if not args.target:
        cmake.install(folder, BUILD / ("install" if args.preset == "native" else f"install-{args.preset}"))
