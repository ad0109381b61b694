"""The module declares what it uses of cuBLASLt and cuDNN itself. The compiler holds that to NVIDIA's headers."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tools.dev.paths import ROOT

FOLDER = "core/backends/cuda/module/libraries"
TOOLKIT = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1] / "include"

# Pointers pass alike, and so do integers and enumerations of one size.
PASSES_ALIKE = """
#include <type_traits>
template <class T> constexpr int passing() {
  if constexpr (std::is_void_v<T>) return 0;
  else if constexpr (std::is_pointer_v<T>) return -1;
  else return std::is_integral_v<T> || std::is_enum_v<T> ? sizeof(T) : 100 + sizeof(T);
}
template <class R, class... A, class S, class... B>
constexpr bool alike(oarlock::cuda::Function<R(A...)>*, S (*)(B...)) {
  return passing<R>() == passing<S>() && ((passing<A>() == passing<B>()) && ...);
}
"""
CHOICE = [
    "sizeof(Choice) == sizeof(cublasLtMatmulHeuristicResult_t)",
    "offsetof(Choice, algorithm) == offsetof(cublasLtMatmulHeuristicResult_t, algo)",
    "offsetof(Choice, workspace_bytes) == offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize)",
    "offsetof(Choice, status) == offsetof(cublasLtMatmulHeuristicResult_t, state)",
]


def complaints(library, header, extra):
    if not (TOOLKIT / header).exists():
        pytest.skip(f"the CUDA toolkit has no {header}")
    text = (ROOT / FOLDER / f"{library}_api.h").read_text()
    constants = re.findall(r"constexpr int (\w+) = \d+; +// (\w+)\n", text)
    functions = re.findall(r'(\w+)\{\s*symbols,\s*"(\w+)"\}', text)
    assert (len(constants), len(functions)) == (text.count("constexpr"), text.count("symbols,"))
    claims = [
        *(f"{ours} == int({theirs})" for ours, theirs in constants),
        *(f"alike(static_cast<decltype(Api::{ours})*>(nullptr), &{theirs})" for ours, theirs in functions),
        *extra,
    ]
    source = f'#include <{header}>\n#include "{FOLDER}/{library}_api.h"\nusing namespace oarlock::cuda::{library};\n'
    source += PASSES_ALIKE + "".join(f'static_assert({claim}, "{claim}");\n' for claim in claims)
    command = [
        os.environ.get("CXX", "c++"),
        "-std=c++20",
        "-fsyntax-only",
        "-w",
        "-I",
        ROOT,
        "-I",
        TOOLKIT,
        "-xc++",
        "-",
    ]
    return subprocess.run(command, input=source, text=True, capture_output=True).stderr


def test_cublaslt():
    assert complaints("cublaslt", "cublasLt.h", CHOICE) == ""


def test_cudnn():
    assert complaints("cudnn", "cudnn.h", []) == ""


def test_a_wrong_signature_is_caught():
    wrong = "alike(static_cast<oarlock::cuda::Function<int(void*, int)>*>(nullptr), &cudnnSetStream)"
    assert "static assertion failed" in complaints("cudnn", "cudnn.h", [wrong])
