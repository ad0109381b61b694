"""Installs pinned PyPI packages."""

import sys
from pathlib import Path

from tools.dev.paths import DEPS
from tools.dev.process import call, locked, say


def provision(prefix: Path, requirements: Path) -> None:
    """Makes sure that the Python at `prefix` has `requirements`, each written name==version."""
    with locked(prefix.name):
        installed = {folder.name.lower() for folder in prefix.glob("lib/python*/site-packages/*.dist-info")}
        lines = (line.partition("#")[0].strip() for line in requirements.read_text().splitlines())
        wanted = {line.lower().replace("-", "_").replace("==", "-") + ".dist-info" for line in lines if line}
        if wanted <= installed:
            return
        say(f"installing {requirements.name} into {prefix}")
        call(prefix / "bin" / "python", "-m", "pip", "install", "--no-compile", "-r", requirements, quiet=True)


def folder_with(name: str, version: str) -> Path:
    """A folder of its own that holds one package, for the system Python."""
    folder = DEPS / f"{name}-{version}"
    with locked(folder.name):
        if not folder.exists():
            call(sys.executable, "-m", "pip", "install", "--target", folder, f"{name}=={version}", quiet=True)
    return folder
