"""Builds the private Protobuf runtime, once for each toolchain."""

import tarfile
import tempfile
from pathlib import Path

from tools.dev import environment, packages
from tools.dev.paths import DEPS, PYTHON, ROOT
from tools.dev.process import call, locked, say
from tools.dev.targets import NATIVE, Target

PROJECT = ROOT / "cmake" / "protobuf"


def source() -> Path:
    """The folder that holds Protobuf's google/ tree."""
    folder = DEPS / "protobuf" / "source"
    with locked("protobuf-source"):
        if not folder.exists():
            say("fetching the Protobuf sources")
            folder.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                download = ("download", "-r", "source.txt", "--build-constraint", "constraints.txt", "-d", scratch)
                call(PYTHON, "-m", "pip", *download, "--no-deps", env=environment.base(), cwd=PROJECT, quiet=True)
                with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                    archive.extractall(scratch)  # pip has checked its hash.
                next(Path(scratch).glob("*/third_party/protobuf/src")).rename(folder)
    return folder


def provision(target: Target = NATIVE) -> Path:
    """Returns the folder of the OarlockProtobuf package."""
    return packages.build("OarlockProtobuf", PROJECT, target, [f"-DPROTOBUF_SOURCE_DIR={source()}"])
