"""Does with a page's snippets what its reader would, in one folder and in order."""

import contextlib
import io
import os
import re
import sys

import numpy as np
import oarlock

from tests.bindings.programs import output_of
from tools.dev.paths import ROOT

C_PRELUDE = "#include <paddle/capi.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
COMPILERS = {"c": ("CC", "-std=c99", ".c"), "cpp": ("CXX", "-std=c++11", ".cc")}
LANGUAGES = ("python", "sh", "cmake", *COMPILERS)


class Reader:
    """Each method runs a snippet, and returns what it printed."""

    def __init__(self, folder, installed):
        self.folder, self.installed = folder, installed
        self.variables = {"__name__": "snippet", "np": np, "oarlock": oarlock}
        tools = folder.parent / "tools"
        tools.mkdir()
        (tools / "cc").symlink_to(os.environ["CC"])
        (tools / "c++").symlink_to(os.environ["CXX"])
        # The commands of ./dev are what runs these tests, so here they stop once their arguments are understood.
        (folder / "dev").write_text(f"#!{sys.executable}\nfrom tools.dev.main import parse\nparse()\n")
        (folder / "dev").chmod(0o755)
        self.environment = {
            **os.environ,
            "PATH": f"{tools}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(installed / "lib"),
            "ROOT": str(installed),
            "PADDLE_ROOT": str(installed),
        }

    def run(self, block):
        if block.language in COMPILERS:
            return self._program(block)
        return getattr(self, f"_{block.language}")(block.given + block.code)

    def _call(self, *command):
        return output_of(*command, cwd=self.folder, env=self.environment)

    def _python(self, code):
        with contextlib.chdir(self.folder), contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, self.variables)
        return printed.getvalue()

    def _sh(self, code):
        return self._call("bash", "-e", "-o", "pipefail", "-c", code)

    def _cmake(self, code):
        opening = "cmake_minimum_required(VERSION 3.25)\nproject(App C)\nadd_executable(app app.c)\n"
        (self.folder / "CMakeLists.txt").write_text(opening + code)
        self._call("cmake", "--fresh", "-G", "Ninja", "-B", "cmake-build", f"-DCMAKE_PREFIX_PATH={self.installed}")
        self._call("cmake", "--build", "cmake-build")
        return self._call("cmake-build/app")

    def _program(self, block):
        variable, standard, suffix = COMPILERS[block.language]
        code = block.given + block.code
        if not re.search(r"\bmain\(", code):
            includes = re.compile(r"^#include.*\n", re.MULTILINE)
            code = f"{C_PRELUDE}{''.join(includes.findall(code))}int main(void) {{\n{includes.sub('', code)}}}\n"
        source, lib = self.folder / f"snippet{suffix}", self.installed / "lib"
        source.write_text(code, encoding="utf-8")
        options = [standard, "-Wall", "-Wno-unused", "-Werror", "-pthread", f"-I{self.installed / 'include'}"]
        libraries = sorted(lib.glob("libpaddle_*.so"))
        self._call(os.environ[variable], *options, source, "-o", "snippet", "-Wl,--as-needed", *libraries)
        return self._call("./snippet")


def is_excerpt(code, path):
    """Whether the lines of `code` stand in that file in order. A line of three dots stands for any number."""

    def plain(text):
        return "\n".join(line.strip() for line in text.splitlines() if line.strip())

    parts = re.split(r"^(?:// |# )?\.\.\.$", plain(code), flags=re.MULTILINE)
    pattern = ".*".join(re.escape(part.strip()) for part in parts)
    return re.search(pattern, plain((ROOT / path).read_text(encoding="utf-8")), re.DOTALL) is not None
