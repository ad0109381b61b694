"""Starts the `oarlock` command that the package carries."""

import os
import subprocess
import sys

from oarlock._library import PACKAGE, get_lib


def main() -> int:
    if sys.platform == "win32":
        # Windows has no exec, and finds the DLL through PATH.
        env = {**os.environ, "PATH": get_lib() + os.pathsep + os.environ.get("PATH", "")}
        return subprocess.call([PACKAGE / "bin" / "oarlock.exe", *sys.argv[1:]], env=env)
    os.execv(PACKAGE / "bin" / "oarlock", ["oarlock", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
