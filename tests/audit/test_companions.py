"""What every companion library owes its users, whatever its functions do."""

import os
import shlex
import sys

import pytest

from exports.generator.libraries import COMPANIONS
from tests.audit.tree import output_of

pytestmark = pytest.mark.parametrize("folder", COMPANIONS)


def write_client(folder, work):
    """A program that needs every function of the companion, and calls none."""
    library = COMPANIONS[folder]
    includes = "".join(f"#include <{header}>\n" for header in library.read_headers())
    table = ", ".join(f"(void (*)(void)){name}" for name in library.read_api().names)
    (work / "main.c").write_text(
        f"{includes}int main(void) {{ void (*volatile all[])(void) = {{{table}}}; return all[0] == 0; }}\n"
    )


@pytest.mark.on("linux-x64")
def test_it_loads_by_its_path_alone(tree, folder):
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    output_of(sys.executable, "-I", "-c", script, tree.library(COMPANIONS[folder].name), env={})


def test_cmake_package(tree, tmp_path, folder):
    write_client(folder, tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\n"
        "project(Consumer LANGUAGES C)\n"
        "find_package(Oarlock REQUIRED)\n"
        "add_executable(main main.c)\n"
        "set_target_properties(main PROPERTIES SUFFIX .exe)\n"
        f"target_link_libraries(main PRIVATE Oarlock::{folder})\n"
    )
    tree.build_with_cmake(tmp_path, tmp_path / "build")
    tree.run(tmp_path, tmp_path / "build" / "main.exe")


def test_pkg_config(tree, tmp_path, folder):
    write_client(folder, tmp_path)
    env = {**os.environ, "PKG_CONFIG_PATH": str(tree.lib / "pkgconfig")}
    flags = shlex.split(output_of("pkgconf", "--cflags", "--libs", f"oarlock-{folder}", env=env))
    output_of(tree.gnu("gcc"), "main.c", *flags, "-o", "main.exe", cwd=tmp_path)
    tree.run(tmp_path, tmp_path / "main.exe")
