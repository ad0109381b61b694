"""Builds Catch2 for the cross targets. conda-forge has only binaries for this machine, so the source is Debian's."""

import hashlib
import subprocess
import tarfile
import tempfile
from pathlib import Path

from tools.dev import packages
from tools.dev.paths import DEPS
from tools.dev.process import DevError, call, locked
from tools.dev.targets import Target

SUITE = "trixie"
VERSION = "3.7.1"
SHA256 = "c991b247a1a0d7bb9c39aa35faf0fe9e19764213f28ffba3109388e62ee0269c"


def provision(target: Target) -> Path:
    """Returns the folder of the Catch2 package."""
    options = ["-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=60", "-DCMAKE_CXX_STANDARD=20"]
    return packages.build("Catch2", _source(), target, options)


def _source() -> Path:
    folder = DEPS / f"Catch2-{VERSION}"
    with locked(folder.name):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=DEPS) as scratch:
                with tarfile.open(_download(Path(scratch))) as archive:
                    archive.extractall(scratch)
                (Path(scratch) / folder.name).rename(folder)
    return folder


def _download(scratch: Path) -> Path:
    """Asks this machine's Debian mirror, with lists of apt's own kept in `scratch`, which needs no root."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.check_output(query, text=True).split()
    if not mirrors:
        raise DevError("apt knows no Debian mirror to fetch Catch2 from: run apt-get update")
    (scratch / "lists" / "partial").mkdir(parents=True)
    (scratch / "sources.list").write_text(f"deb-src {mirrors[0]} {SUITE} main\n")
    apt = ["apt-get", f"-oDir::Etc::SourceList={scratch / 'sources.list'}", "-oDir::Etc::SourceParts=-"]
    apt += [f"-oDir::State::Lists={scratch / 'lists'}", f"-oDir::Cache={scratch}"]
    call(*apt, "update", quiet=True)
    call(*apt, "source", "--download-only", "catch2", cwd=scratch, quiet=True)
    archive = scratch / f"catch2_{VERSION}.orig.tar.gz"
    if not archive.exists() or hashlib.sha256(archive.read_bytes()).hexdigest() != SHA256:
        raise DevError(f"Debian {SUITE} no longer has the pinned Catch2 {VERSION}")
    return archive
