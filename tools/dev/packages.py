"""Builds a dependency from source, once for each target."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from tools.dev.paths import DEPS
from tools.dev.process import call, locked, say
from tools.dev.targets import Target


def build(name: str, project: Path, target: Target, options: Sequence[str]) -> Path:
    """Returns the folder of the CMake package `name`, which the CMake project in `project` installs."""
    recipe = b"".join(file.read_bytes() for file in (project / "CMakeLists.txt", *target.toolchain_files))
    prefix = DEPS / "built" / f"{name}-{target.name}-{hashlib.sha256(recipe).hexdigest()[:8]}"
    work, finished = prefix / "work", prefix / "finished"
    with locked(prefix.name):
        if not finished.exists():
            say(f"building {name} for {target.name}")
            env = target.environment()
            options = [*options, f"-DCMAKE_INSTALL_PREFIX={prefix}", "-DCMAKE_INSTALL_LIBDIR=lib"]
            options += [f"--toolchain={file}" for file in target.toolchain_files[:1]]
            call("cmake", "--fresh", "-G", "Ninja", "-S", project, "-B", work, *options, env=env, quiet=True)
            call("cmake", "--build", work, "--target", "install", env=env, quiet=True)
            shutil.rmtree(work)
            finished.touch()
    return prefix.resolve() / "lib" / "cmake" / name
