"""Compare with the original runtimes on the folder of models that OARLOCK_MODELS names.

Other arguments go to pytest.
"""

import argparse
import os
from pathlib import Path

from tools.dev import cmake, environment
from tools.dev.process import call

FORWARDS_ARGUMENTS = True
FRAMEWORK_TESTS = "tests/parity/frameworks"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--frameworks", action="store_true", help="check Caffe and TensorFlow models instead")
    parser.add_argument("--slow", action="store_true", help="include the checks that are too slow for CI")


def run(args: argparse.Namespace) -> None:
    cmake.build()
    env = dict(environment.frameworks() if args.frameworks else environment.rivals())
    if args.slow:
        env["OARLOCK_SLOW_TESTS"] = "1"
    if models := os.environ.get("OARLOCK_MODELS"):
        env["OARLOCK_MODELS"] = str(Path(models).resolve())
    if args.frameworks:
        python, chosen = environment.FRAMEWORKS_PYTHON, [f"-otestpaths={FRAMEWORK_TESTS}"]
    else:
        python, chosen = environment.RIVALS_PYTHON, ["-otestpaths=tests/parity", f"--ignore={FRAMEWORK_TESTS}"]
    call(python, "-m", "pytest", "-q", *chosen, *args.forwarded, env=env)
