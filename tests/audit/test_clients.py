"""Each client checks its own answers, so a test passes when the client builds and exits with status 0."""

import os
import shlex
import shutil
import sys

import numpy as np
import pytest

from tests.audit import case
from tests.audit.tree import PROGRAMS, output_of

WHOLE = ("-Wl,--whole-archive", "-lpaddle_capi_whole", "-Wl,--no-whole-archive")
LEGACY_PAIR = ("-Wl,--whole-archive", "-lpaddle_capi_layers", "-Wl,--no-whole-archive", "-lpaddle_capi_engine")
BOTH_WHOLE = ("-Wl,--whole-archive", "-lpaddle_capi_layers", "-lpaddle_capi_engine", "-Wl,--no-whole-archive")


def test_gcc_links_the_shared_library(tree, work):
    tree.run(work, tree.build(work, "client.c"))


@pytest.mark.parametrize(
    "link", [("-lpaddle_capi_whole",), WHOLE, LEGACY_PAIR, BOTH_WHOLE], ids=["plain", "whole", "pair", "whole-pair"]
)
def test_gcc_links_the_static_library(tree, work, link):
    tree.run(work, tree.build(work, "client.c", *link, *tree.static_dependencies))


@pytest.mark.on("linux-x64")
@pytest.mark.parametrize("compiler", ["clang", "tcc"])
def test_other_compilers_link_the_shared_library(tree, work, compiler):
    tree.run(work, tree.build(work, "client.c", compiler=compiler))


@pytest.mark.on("linux-x64")
def test_clang_and_lld_link_the_static_library(tree, work):
    link = ("-fuse-ld=lld", "-lpaddle_capi_whole", *tree.static_dependencies)
    tree.run(work, tree.build(work, "client.c", *link, compiler="clang"))


@pytest.mark.parametrize("library", ["-lpaddle_capi_shared", "-lpaddle_capi_whole"])
def test_the_cxx_wrapper(tree, work, library):
    if tree.target.is_windows and library.endswith("shared"):
        link = ("-static", tree.lib / "libpaddle_capi_shared.dll.a")
    else:
        link = (library, *tree.static_dependencies)
    tree.run(work, tree.build(work, "client.cc", "-std=c++11", *link, compiler=tree.gnu("g++")))


@pytest.mark.on("linux-x64")
def test_the_cxx_wrapper_with_clang(tree, work):
    tree.run(work, tree.build(work, "client.cc", compiler="clang++"))


def test_the_paddle_inference_library_works_as_one_file(tree, work):
    program = tree.build(work, "paddle_inference.c", "-lpaddle_inference_c")
    shutil.copy(tree.library("paddle_inference_c"), work)
    env = {**tree.target.environment(), "LD_LIBRARY_PATH": str(work)}
    output_of(*tree.target.emulator, program, cwd=work, env=env)


@pytest.mark.on("windows")
def test_the_msvc_abi_links_the_dll(tree, work):
    is_32_bit = tree.target.name == "windows-x86"
    (work / "kernel32.def").write_text(f"LIBRARY kernel32.dll\nEXPORTS\nExitProcess{'@4' if is_32_bit else ''}\n")
    machine = "i386" if is_32_bit else "i386:x86-64"
    output_of("llvm-dlltool", "-k", "-m", machine, "-d", "kernel32.def", "-l", "kernel32.lib", cwd=work)
    # /Gz makes stdcall the default, as some projects do: the headers must say cdecl themselves.
    options = [
        "/c",
        "/W4",
        "/WX",
        "/GS-",
        "/Zl",
        "/Gz",
        "/clang:-ffreestanding",
        "/DNO_C_RUNTIME",
        f"/I{tree.include}",
        "/I.",
    ]
    width = "-m32" if is_32_bit else "-m64"
    output_of("clang", "--driver-mode=cl", width, *options, "--", PROGRAMS / "client.c", cwd=work)
    libraries = ["kernel32.lib", tree.lib / "paddle_capi_shared.lib"]
    output_of("lld-link", "/nodefaultlib", "/entry:start", "/subsystem:console", "client.obj", *libraries, cwd=work)
    tree.run(work, work / "client.exe")


@pytest.mark.on("linux-x64")
def test_ctypes(tree, work):
    tree.run(work, sys.executable, "-I", PROGRAMS / "client.py", tree.shared)


@pytest.mark.on("linux-x64")
def test_free_pascal(tree, work):
    output_of("fpc", f"-Fl{tree.lib}", f"-FE{work}", PROGRAMS / "client.pas")
    tree.run(work, work / "client")


def test_cmake_package(tree, work):
    tree.build_with_cmake(PROGRAMS / "consumer", work)
    tree.run(work, work / "shared.exe")
    tree.run(work, work / "static.exe")


@pytest.mark.parametrize("package", ["oarlock", "oarlock-static"])
def test_pkg_config(tree, work, package):
    env = {**os.environ, "PKG_CONFIG_PATH": str(tree.lib / "pkgconfig")}
    flags = shlex.split(output_of("pkgconf", "--cflags", "--libs", package, env=env))
    if tree.target.is_windows and package == "oarlock-static":
        flags.append("-static")
    output_of(tree.gnu("gcc"), PROGRAMS / "client.c", f"-I{work}", *flags, "-o", work / "client.exe")
    tree.run(work, work / "client.exe")


def device_that_ran_the_case(tree, work, emulator=()):
    device, [output] = tree.run_model(work, "model.onnx", [case.INPUT], emulator=emulator)
    np.testing.assert_allclose(output, case.EXPECTED, rtol=0, atol=1e-4)
    return device


def test_simd_is_dispatched(tree, work):
    expected = "neon"
    if "arm" not in tree.target.name:
        with open("/proc/cpuinfo") as file:
            flags = file.read().split()
        expected = "avx512" if "avx512vl" in flags else "avx2" if "avx2" in flags else "sse2"
    assert device_that_ran_the_case(tree, work) == f"cpu ({expected})"


@pytest.mark.on("linux-x64")
@pytest.mark.parametrize(
    ("cpu", "expected"), [("qemu64", "sse2"), ("Nehalem", "sse2"), ("SandyBridge", "sse2"), ("Haswell", "avx2")]
)
def test_older_processors(tree, work, cpu, expected):
    assert device_that_ran_the_case(tree, work, ["qemu-x86_64", "-cpu", cpu]) == f"cpu ({expected})"
