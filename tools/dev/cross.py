"""Builds, installs and tests the libraries of any shipped target."""

from pathlib import Path

from tools.dev import catch2, cmake, targets


def install(name: str) -> Path:
    """Returns the install tree of the target called `name`."""
    target = targets.SHIPPED[name]
    cmake.install(cmake.build(target.preset), target.install_folder)
    return target.install_folder


def test(name: str) -> None:
    """Runs the C++ tests of a cross target in its emulator."""
    target = targets.CROSS[name]
    target.require_emulator()
    cmake.test(name, ["-DOARLOCK_BUILD_TESTS=ON", f"-DCatch2_DIR={catch2.provision(target)}"])
