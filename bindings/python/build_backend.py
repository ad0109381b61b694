"""Lets pip build the package from a checkout on which nothing has been prepared.

The wheel is made from an installed native library, which OARLOCK_ROOT names. Without that variable, `./dev wheel`
builds the library first, and comes back here with the variable set.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import build_sdist, prepare_metadata_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "prepare_metadata_for_build_wheel"]


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    if "OARLOCK_ROOT" in os.environ:
        return build.build_wheel(wheel_directory, config_settings, metadata_directory)
    if sys.platform != "linux":
        raise SystemExit("Set OARLOCK_ROOT to the folder that holds Oarlock's include and lib: see docs/python.md.")
    # These set up this build, and would mislead the runs of pip that ./dev makes.
    private = ("PYTHONPATH", "PIP_BUILD_TRACKER", "_PIP_", "_PYPROJECT_HOOKS_", "PEP517_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(private)}
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["sh", "dev", "wheel", "--python", version, "--output", folder], env=env, check=True)
        [wheel] = Path(folder).iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name
