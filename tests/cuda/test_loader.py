"""Where the module looks for NVIDIA's libraries. Each stand-in for cuDNN tells where it lies."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.cuda.test_errors import compile_library
from tools.dev.paths import ROOT

LOADER = "core/backends/cuda/module/libraries/loader"
PROBE = f"""
#include "{LOADER}.cc"
#include <cstdio>
extern "C" void probe() {{
  using namespace oarlock::cuda;
  try {{
    std::puts(Function<const char*()>(open_library(Library::kCudnn), "place")());
  }} catch (const ModuleError& error) {{
    std::puts(error.what());
  }}
}}
"""
SCRIPT = "import ctypes, sys; [ctypes.CDLL(path) for path in sys.argv[1:]][-1].probe()"
GRAPH, FRONT = "libcudnn_graph.so.9", "libcudnn.so.9"


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    path = tmp_path_factory.mktemp("probe") / "probe.so"
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-shared", "-fPIC", "-I", ROOT, "-xc++", "-", "-o", path]
    subprocess.run([*command, "-static-libstdc++", "-ldl"], input=PROBE, text=True, check=True)
    return path


def install(folder, place):
    folder.mkdir(parents=True)
    compile_library(folder / GRAPH, f'const char* place(void) {{ return "{place}"; }}', f"-Wl,-soname,{GRAPH}")
    compile_library(folder / FRONT, "void cudnnCreate(void) {}", f"-Wl,-soname,{FRONT}")
    return folder


@pytest.fixture
def find(probe, tmp_path):
    module = tmp_path / "site packages" / "oarlock" / "lib" / probe.name
    module.parent.mkdir(parents=True)
    shutil.copy(probe, module)
    environment = {**os.environ, "LD_LIBRARY_PATH": str(install(tmp_path / "system", "system"))}
    return lambda *loaded: subprocess.check_output(
        [sys.executable, "-c", SCRIPT, *loaded, module], env=environment, text=True
    ).strip()


def test_a_loaded_copy_comes_before_the_wheel_and_that_before_the_system(find, tmp_path):
    assert find() == "system"
    install(tmp_path / "site packages" / "nvidia" / "cudnn" / "lib", "wheel")
    assert find() == "wheel"
    other = install(tmp_path / "other", "other")
    assert find(other / GRAPH) == find(other / FRONT) == "other"


def test_a_library_that_cannot_be_loaded_names_its_package(find, tmp_path):
    (tmp_path / "system" / GRAPH).write_text("This is no library.")
    assert find().startswith("cannot load cuDNN 9; install nvidia-cudnn-cu13 (")


def test_a_library_that_lacks_a_function(find, tmp_path):
    compile_library(tmp_path / "system" / GRAPH, "int nothing;")
    assert find() == "NVIDIA's library lacks place"
