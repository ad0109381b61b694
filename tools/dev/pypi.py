"""Installs pinned PyPI packages."""

import hashlib
import sys
from pathlib import Path

from tools.dev.paths import DEPS
from tools.dev.process import call, locked, say


def provision(prefix: Path, requirements: Path) -> None:
    """Makes sure that the Python at `prefix` has `requirements`, each written name==version."""
    with locked(prefix.name):
        installed = {folder.name.lower() for folder in prefix.glob("lib/python*/site-packages/*.dist-info")}
        wanted = {pin.lower().replace("-", "_").replace("==", "-") + ".dist-info" for pin in pins(requirements)}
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


def bare_folder(name: str, *requirements: str) -> Path:
    """A folder that holds just these packages, without their dependencies, for the running Python."""
    folder = DEPS / f"{name}-{hashlib.sha256(' '.join(requirements).encode()).hexdigest()[:8]}"
    with locked(folder.name):
        if not folder.exists():
            options = ("--no-deps", "--no-compile", "--target", folder)
            call(sys.executable, "-m", "pip", "install", *options, *requirements, quiet=True)
    return folder


def pins(requirements: Path) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in requirements.read_text().splitlines())
    return [line for line in lines if line]
