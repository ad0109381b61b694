"""Running other programs."""

import fcntl
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tools.dev.paths import DEPS, ROOT

JOBS = len(os.sched_getaffinity(0))


class DevError(Exception):
    """A failure that is reported in one line, without a traceback."""


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def call(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path = ROOT, quiet: bool = False) -> None:
    """Runs a command to success. The output of a quiet one is shown only if it fails."""
    words = [str(word) for word in command]
    output, errors = (subprocess.PIPE, subprocess.STDOUT) if quiet else (None, None)
    try:
        result = subprocess.run(words, env=env, cwd=cwd, stdout=output, stderr=errors, check=False)
    except FileNotFoundError as error:
        raise DevError(f"cannot run {words[0]}: {error.strerror}") from error
    if result.returncode != 0:
        if quiet:
            sys.stderr.write(result.stdout.decode(errors="replace"))
        raise DevError(f"exit status {result.returncode} from {shlex.join(words)}")


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Keeps checkouts that share a dependency folder from provisioning the same thing at once."""
    (DEPS / "locks").mkdir(parents=True, exist_ok=True)
    with (DEPS / "locks" / name).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
