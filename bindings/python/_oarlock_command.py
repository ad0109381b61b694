"""Starts the `oarlock` command that the package carries.

This lies outside the package because importing that, and numpy with it, takes far longer than most commands do.
"""

import os
import sys

_PACKAGE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "oarlock")


def main() -> int:
    command = os.path.join(_PACKAGE, "bin", "oarlock")
    if sys.platform == "win32":
        import subprocess

        # Windows has no exec, and finds the DLL through PATH.
        env = {**os.environ, "PATH": os.path.join(_PACKAGE, "lib") + os.pathsep + os.environ.get("PATH", "")}
        return subprocess.call([f"{command}.exe", *sys.argv[1:]], env=env)
    os.execv(command, ["oarlock", *sys.argv[1:]])
