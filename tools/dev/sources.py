"""The project's source files and what they include."""

import re
import subprocess
from functools import cache
from pathlib import Path

from tools.dev.paths import ROOT

C_FAMILY = (".c", ".cc", ".h", ".hpp", ".cu", ".cuh")


def all_files() -> list[Path]:
    """Tracked files, and new ones that are not ignored."""
    return _git_files("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def changed_files() -> list[Path]:
    """Files that differ from the upstream branch, or from the last commit if there is none, and new ones."""
    upstream = subprocess.run(["git", "rev-parse", "@{upstream}"], cwd=ROOT, capture_output=True, check=False)
    base = "@{upstream}" if upstream.returncode == 0 else "HEAD"
    changed = _git_files("diff", "-z", "--name-only", "--merge-base", base)
    return changed + _git_files("ls-files", "-z", "--others", "--exclude-standard")


@cache
def includes(file: Path) -> list[str]:
    """The names that `file` includes."""
    return re.findall(r'^\s*#\s*include\s*["<]([^">]+)[">]', file.read_text(encoding="utf-8"), re.MULTILINE)


def with_included_files(file: Path) -> set[Path]:
    """`file` and the project's files that it includes, however indirectly. A schema stands for its header."""
    found, pending = {file}, [file]
    public = [ROOT / "capi" / "include", *sorted(ROOT.glob("companions/*/include"))]
    while pending:
        current = pending.pop()
        for name in includes(current):
            for folder in (ROOT, *public, current.parent):
                candidate = folder / name.replace(".pb.h", ".proto")
                if candidate not in found and candidate.is_file():
                    found.add(candidate)
                    pending.append(candidate)
    return found


def _git_files(*arguments: str) -> list[Path]:
    names = subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]
