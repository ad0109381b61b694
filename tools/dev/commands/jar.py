"""Build the jar, with its native libraries for this machine, into dist/."""

import argparse

from tools.dev import java
from tools.dev.paths import DIST
from tools.dev.process import say


def run(args: argparse.Namespace) -> None:
    say(f"wrote {java.pack(DIST)}")
