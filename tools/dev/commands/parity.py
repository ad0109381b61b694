"""Compare with the original runtimes on the folder of models that OARLOCK_MODELS names.

Other arguments go to pytest.
"""

import argparse
import os
from pathlib import Path

from tools.dev import cmake, environment
from tools.dev.process import call

FORWARDS_ARGUMENTS = True


def run(args: argparse.Namespace) -> None:
    cmake.build()
    env = dict(environment.rivals())
    if models := os.environ.get("OARLOCK_MODELS"):
        env["OARLOCK_MODELS"] = str(Path(models).resolve())
    call(environment.RIVALS_PYTHON, "-m", "pytest", "-q", "-o", "testpaths=tests/parity", *args.forwarded, env=env)
