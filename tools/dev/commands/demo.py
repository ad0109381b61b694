"""Build the C sample and classify a picture with it."""

import argparse

from tools.dev import cmake


def run(args: argparse.Namespace) -> None:
    cmake.build(targets=["demo"])
