"""Builds the jar, and programs that use it. The JDK and SWIG are installed on first use."""

import os
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from exports import generator
from tools.dev import conda, cross, environment, notices, targets
from tools.dev.paths import BUILD, DEPS, ROOT
from tools.dev.process import call

PREFIX = DEPS / "java"
HOME = PREFIX / "lib" / "jvm"


@cache
def variables() -> dict[str, str]:
    """An environment with the JDK on its path."""
    conda.provision(PREFIX, ["openjdk=25.0.2", "swig=4.5.1"])
    base = environment.base()
    return {**base, "PATH": f"{HOME / 'bin'}:{base['PATH']}", "JAVA_HOME": str(HOME)}


def pack(destination: Path) -> Path:
    """Returns the jar."""
    env, work = variables(), BUILD / "java"
    work.mkdir(parents=True, exist_ok=True)
    notices_file = work / "THIRD_PARTY_NOTICES.txt"
    notices_file.write_text(notices.text(targets.NATIVE), encoding="utf-8")
    options = (
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_PREFIX_PATH={cross.install(targets.NATIVE.name)}",
        f"-DSWIG_EXECUTABLE={PREFIX / 'bin' / 'swig'}",
        f"-DOARLOCK_NOTICES={notices_file}",
    )
    call("cmake", "-G", "Ninja", "-S", ROOT / "bindings" / "java", "-B", work, *options, env=env, quiet=True)
    call("cmake", "--build", work, env=env, quiet=True)
    destination.mkdir(parents=True, exist_ok=True)
    name = f"oarlock-{generator.read_api().strings['PADDLE_VERSION']}.jar"
    return Path(shutil.copy(work / "oarlock.jar", destination / name))


def build_program(jar: Path, folder: Path, sources: Sequence[Path]) -> list[str]:
    """Compiles `sources` into `folder`, and returns the command that runs a class of theirs once it is named."""
    call("javac", "-encoding", "UTF-8", "-cp", jar, "-d", folder, *sources, env=variables(), quiet=True)
    return [str(HOME / "bin" / "java"), "--enable-native-access=ALL-UNNAMED", "-cp", f"{folder}{os.pathsep}{jar}"]
