"""The environments that commands run in. Asking for one installs it if need be."""

import os
import re
from functools import cache
from pathlib import Path

from tools.dev import conda, pypi
from tools.dev.paths import BUILD, DEPS, ENV, PYTHON, REQUIREMENTS, ROOT
from tools.dev.process import JOBS, call, locked

RIVALS = DEPS / "rivals"
RIVALS_PYTHON = RIVALS / "bin" / "python"
FRAMEWORKS = DEPS / "frameworks"
FRAMEWORKS_PYTHON = FRAMEWORKS / "bin" / "python"
PADDLE2 = DEPS / "paddle2"
PADDLE2_PYTHON = PADDLE2 / "bin" / "python"
RAY = DEPS / "ray"
RAY_PYTHON = RAY / "bin" / "python"


@cache
def base() -> dict[str, str]:
    """Variables that put the pinned tools, and what build/native holds, first on every path."""
    conda.provision(ENV, conda.read_specs(ROOT / "environment.yml"))
    _remove_compiler_rpath()
    pypi.provision(ENV, REQUIREMENTS / "base.txt")
    native = BUILD / "native"
    # Flags meant for the user's own toolchain would reach the cross compilers too.
    inherited = {k: v for k, v in os.environ.items() if k not in ("CFLAGS", "CXXFLAGS", "LDFLAGS", "PYTHONHOME")}
    return {
        "CMAKE_BUILD_PARALLEL_LEVEL": str(JOBS),
        **inherited,
        "PATH": _search_path(native / "bin", ENV / "bin", os.environ["PATH"]),
        "PYTHONPATH": _search_path(native / "python", ROOT),
        "PYTHONNOUSERSITE": "1",
        "CC": str(ENV / "bin" / "x86_64-conda-linux-gnu-gcc"),
        "CXX": str(ENV / "bin" / "x86_64-conda-linux-gnu-g++"),
        "CMAKE_PREFIX_PATH": str(ENV),
        "OARLOCK_DEPS": str(DEPS),
        "OARLOCK_BUILD_DIR": str(native),
    }


@cache
def rivals() -> dict[str, str]:
    """The base environment, with a Python that has the rival runtimes."""
    return _with_own_python(RIVALS)


@cache
def frameworks() -> dict[str, str]:
    """The base environment, with a Python that has TensorFlow and OpenCV 4."""
    return _with_own_python(FRAMEWORKS)


@cache
def paddle2() -> dict[str, str]:
    """The base environment, with a Python that has PaddlePaddle 2."""
    return _with_own_python(PADDLE2)


@cache
def ray() -> dict[str, str]:
    """The base environment, with a Python that has Ray Data."""
    return _with_own_python(RAY)


def _with_own_python(prefix: Path) -> dict[str, str]:
    variables = base()
    with locked(prefix.name):
        if not (prefix / "bin" / "pip").exists():
            call(PYTHON, "-m", "venv", prefix, env=variables)
    pypi.provision(prefix, REQUIREMENTS / f"{prefix.name}.txt")
    return {**variables, "PATH": _search_path(prefix / "bin", variables["PATH"])}


def _search_path(*folders: Path | str) -> str:
    return os.pathsep.join(map(str, folders))


def _remove_compiler_rpath() -> None:
    """conda-forge's GCC writes its own folder into whatever it links, unquoted, so a space in it breaks the link."""
    with locked(ENV.name):
        for specs in ENV.glob("lib/gcc/*/*/specs"):
            text, count = re.subn(r"%\{!static:-rpath [^}]*\}", "", specs.read_text())
            if count:
                specs.unlink()  # It may be a hard link into the package cache.
                specs.write_text(text)
