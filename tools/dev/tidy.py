"""Runs clang-tidy, skipping each file that was clean when it and its headers last read as they do now."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.dev import cmake, environment, sources
from tools.dev.paths import DEPS, ENV, ROOT
from tools.dev.process import JOBS, DevError, say

CLEAN = DEPS / "cache" / "clang-tidy"
SYSROOT = ENV / "x86_64-conda-linux-gnu" / "sysroot"
# conda-forge's configuration file for clang names the sysroot unquoted, which fails if its path has a space.
EXTRA_ARGUMENTS = [f"--extra-arg={option}" for option in ("-w", "--no-default-config", f"--sysroot={SYSROOT}")]


def check(files: Collection[Path]) -> None:
    """Checks those of `files` that the native build compiles, and with them the headers that they include."""
    folder = cmake.build(targets=["oarlock_schemas"])
    # A kernel is compiled once for each instruction set; one of them is enough here.
    entries = {Path(entry["file"]): entry for entry in json.loads((folder / "compile_commands.json").read_text())}
    database = folder / "clang-tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(entries.values())))

    CLEAN.mkdir(parents=True, exist_ok=True)
    marks = {file: CLEAN / _fingerprint(file, entries[file]["command"]) for file in files if file in entries}
    pending = [file for file, mark in marks.items() if not mark.exists()]

    def is_clean(file: Path) -> bool:
        command = ["clang-tidy", "--quiet", *EXTRA_ARGUMENTS, "-p", str(database), str(file)]
        result = subprocess.run(command, env=environment.base(), capture_output=True, text=True, check=False)
        if result.returncode == 0:
            marks[file].touch()
        else:
            sys.stderr.write(result.stdout + result.stderr)
        return result.returncode == 0

    with ThreadPoolExecutor(JOBS) as pool:
        failures = list(pool.map(is_clean, pending)).count(False)
    if failures:
        raise DevError(f"clang-tidy found faults in {failures} of {len(marks)} files")
    say(f"clang-tidy: {len(marks)} files clean ({len(marks) - len(pending)} known from earlier runs)")


def _fingerprint(file: Path, command: str) -> str:
    digest = hashlib.sha256(command.replace(str(ROOT), "").encode())
    for part in (ROOT / ".clang-tidy", ROOT / "environment.yml", *sorted(sources.with_included_files(file))):
        digest.update(part.read_bytes())
    return digest.hexdigest()
