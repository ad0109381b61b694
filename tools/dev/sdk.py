"""Packs one target's headers, libraries, samples and licence notices."""

import shutil
import tempfile
from pathlib import Path

from exports import generator
from tools.dev import cmake, notices, sources
from tools.dev.paths import ROOT
from tools.dev.targets import Target


def pack(target: Target, destination: Path) -> Path:
    """Returns the archive."""
    name = f"oarlock-{generator.read_api().strings['PADDLE_VERSION']}-{target.name}"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / name
        cmake.install(cmake.build(target.preset), root, component="libraries")
        for file in sources.all_files():
            if any(file.is_relative_to(ROOT / part) for part in ("samples", "docs", "README.md", "LICENSE")):
                copy = root / file.relative_to(ROOT)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)
        (root / "THIRD_PARTY_NOTICES.txt").write_text(notices.text(target), encoding="utf-8")
        kind = "zip" if target.is_windows else "gztar"
        return Path(shutil.make_archive(str(destination / name), kind, scratch, name))
