"""Check the sources with clang-format, clang-tidy, ruff and mypy."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from tools.dev import environment, sources, tidy
from tools.dev.paths import PYTHON, ROOT
from tools.dev.process import DevError, call, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders to check (default: all)")
    parser.add_argument("--changed", action="store_true", help="check what differs from the upstream branch")
    parser.add_argument("--fix", action="store_true", help="reformat, and apply ruff's fixes")
    parser.add_argument("--no-tidy", action="store_true", help="leave out clang-tidy, the only slow check")


def run(args: argparse.Namespace) -> None:
    files = sources.changed_files() if args.changed else sources.all_files()
    if args.paths:
        files = [file for file in files if any(file.is_relative_to(path.resolve()) for path in args.paths)]
    c_family = [file for file in files if file.suffix in sources.C_FAMILY]
    java = [file for file in files if file.suffix == ".java"]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    # Tests need no annotations.
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]

    def tool(*command: str | Path) -> Callable[[Sequence[Path]], None]:
        return lambda chosen: call(*command, *chosen, env=environment.base())

    checks = [
        ("clang-format", c_family + java, tool("clang-format", *(["-i"] if args.fix else ["--dry-run", "--Werror"]))),
        ("ruff format", python, tool("ruff", "format", *([] if args.fix else ["--check"]))),
        ("ruff check", python, tool("ruff", "check", *(["--fix"] if args.fix else []))),
        ("mypy", typed, tool(PYTHON, "-m", "mypy")),
        ("clang-tidy", [] if args.no_tidy else c_family, tidy.check),
    ]
    failed = []
    for name, chosen, check in checks:
        if chosen:
            try:
                check(chosen)
            except DevError:
                failed.append(name)
    if failed:
        raise DevError(f"lint failed: {', '.join(failed)}")
    say(f"lint passed: {len(c_family)} C and C++ files, {len(python)} Python files")
