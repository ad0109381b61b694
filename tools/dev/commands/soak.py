"""Run the tests of tests/embedding at full length, and print their figures.

Other arguments go to pytest.
"""

import argparse

from tools.dev import cmake, environment
from tools.dev.paths import PYTHON
from tools.dev.process import call

FORWARDS_ARGUMENTS = True


def run(args: argparse.Namespace) -> None:
    cmake.build()
    env = {**environment.base(), "OARLOCK_SLOW_TESTS": "1"}
    call(PYTHON, "-m", "pytest", "-v", "-s", "-o", "testpaths=tests/embedding", *args.forwarded, env=env)
