"""Comparisons with OpenCV 4 and TensorFlow, which `./dev parity --frameworks` runs in an environment of their own."""

import os
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def models():
    if not os.environ.get("OARLOCK_MODELS"):
        pytest.skip("OARLOCK_MODELS is not set")
    return Path(os.environ["OARLOCK_MODELS"])


@pytest.fixture(scope="session")
def unpack(models, tmp_path_factory):
    def unpack(name):
        folder = tmp_path_factory.mktemp(name)
        with tarfile.open(models / "conformance" / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        return folder / name

    return unpack
