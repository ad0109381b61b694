"""Installs conda-forge environments, without root and without conda."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.dev import pypi
from tools.dev.paths import DEPS
from tools.dev.process import call, locked, say


def read_specs(environment_file: Path) -> list[str]:
    return re.findall(r"^\s*-\s*([\w.-]+=\S+)", environment_file.read_text(), re.MULTILINE)


def provision(prefix: Path, specs: Sequence[str]) -> None:
    """Makes sure that the environment at `prefix` holds `specs`, each written name=version."""
    with locked(prefix.name):
        unfinished = prefix.with_name(f"{prefix.name}.unfinished")
        if not unfinished.exists() and all(_is_installed(prefix, spec) for spec in specs):
            return
        say(f"installing conda-forge packages into {prefix}")
        unfinished.touch()
        solver = Path(__file__).with_name("conda_solver.py")
        call(
            sys.executable,
            "-I",
            solver,
            pypi.folder_with("py-rattler", "0.30.0"),
            prefix,
            DEPS / "cache" / "conda",
            *specs,
        )
        unfinished.unlink()


def _is_installed(prefix: Path, spec: str) -> bool:
    name, version = re.split(r"=+|\[", spec)[:2]
    return any((prefix / "conda-meta").glob(f"{name}-{version}-*.json"))
