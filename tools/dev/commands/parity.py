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
FLUID_TESTS = "tests/parity/fluid"
BOTH_PADDLES = "tests/parity/test_paddle_functions.py tests/parity/test_paddle_graphs.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--frameworks", action="store_true", help="check Caffe and TensorFlow models instead")
    parser.add_argument("--fluid", action="store_true", help="check what only PaddlePaddle 2 still runs instead")
    parser.add_argument("--slow", action="store_true", help="include the checks that are too slow for CI")


def run(args: argparse.Namespace) -> None:
    cmake.build()
    if args.frameworks:
        env, python, chosen = (
            environment.frameworks(),
            environment.FRAMEWORKS_PYTHON,
            [f"-otestpaths={FRAMEWORK_TESTS}"],
        )
    elif args.fluid:
        env, python, chosen = (
            environment.paddle2(),
            environment.PADDLE2_PYTHON,
            [f"-otestpaths={FLUID_TESTS} {BOTH_PADDLES}"],
        )
        # Python's newer libstdc++ has to be loaded before PaddlePaddle 2 brings in the system's.
        chosen += ["-p", "sqlite3"]
    else:
        env, python = environment.rivals(), environment.RIVALS_PYTHON
        chosen = ["-otestpaths=tests/parity", f"--ignore={FRAMEWORK_TESTS}", f"--ignore={FLUID_TESTS}"]
    env = dict(env)
    if args.slow:
        env["OARLOCK_SLOW_TESTS"] = "1"
    if models := os.environ.get("OARLOCK_MODELS"):
        env["OARLOCK_MODELS"] = str(Path(models).resolve())
    call(python, "-m", "pytest", "-q", *chosen, *args.forwarded, env=env)
