"""Builds the CUDA module, and the wheel and NuGet package that carry it. This needs nvcc 13 on the path."""

import shutil
import sys
from pathlib import Path

from exports import generator
from tools.dev import cmake, dotnet, environment, wheel
from tools.dev.paths import BUILD, ENV, ROOT
from tools.dev.process import DevError, call

MODULE = "liboarlock_cuda.so"
WORK = BUILD / "cuda-packages"
NOTICE = """
The module contains NVIDIA's CUDA runtime, which is distributed under the CUDA Toolkit's licence
(https://docs.nvidia.com/cuda/eula/), and GCC's runtime libraries, under the following terms.

"""
METADATA = """Metadata-Version: 2.4
Name: oarlock-cuda
Version: {version}
Summary: Lets oarlock run models on NVIDIA GPUs
License-File: LICENSE.txt
Requires-Dist: oarlock=={version}
Provides-Extra: libraries
Requires-Dist: nvidia-cublas>=13,<14; extra == "libraries"
Requires-Dist: nvidia-cudnn-cu13>=9,<10; extra == "libraries"
"""


def build(preset: str = "cuda", *other_targets: str) -> Path:
    """Returns the build folder."""
    if shutil.which("nvcc") is None:
        raise DevError("the CUDA module needs nvcc, from version 13 of the CUDA Toolkit, on the path")
    return cmake.build(preset, ["oarlock_cuda", *other_targets])


def pack(destination: Path) -> tuple[Path, Path]:
    """Returns the wheel and the NuGet package."""
    shutil.rmtree(WORK, ignore_errors=True)
    cmake.install(build(), WORK, "cuda")
    gcc_licence = ENV / "share" / "licenses" / "gcc" / "RUNTIME.LIBRARY.EXCEPTION"
    licence = WORK / "LICENSE.txt"
    licence.write_text((ROOT / "LICENSE").read_text() + NOTICE + gcc_licence.read_text())
    destination.mkdir(parents=True, exist_ok=True)
    arguments = (WORK / "lib" / MODULE, licence, generator.read_api().strings["PADDLE_VERSION"], destination)
    return _pack_wheel(*arguments), _pack_nuget(*arguments)


def _pack_wheel(module: Path, licence: Path, version: str, destination: Path) -> Path:
    # It holds no Python, and adds the module to the folder of the main package's library.
    tag, tree = f"py3-none-{wheel.PLATFORM}", WORK / "wheel"
    info = tree / f"oarlock_cuda-{version}.dist-info"
    for file, folder in ((module, tree / "oarlock" / "lib"), (licence, info / "licenses")):
        folder.mkdir(parents=True)
        shutil.copy(file, folder)
    (info / "METADATA").write_text(METADATA.format(version=version))
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: dev\nRoot-Is-Purelib: false\nTag: {tag}\n")
    python = wheel.python(f"{sys.version_info.major}.{sys.version_info.minor}")
    call(python, "-m", "wheel", "pack", tree, "-d", destination, env=environment.base(), quiet=True)
    return destination / f"oarlock_cuda-{version}-{tag}.whl"


def _pack_nuget(module: Path, licence: Path, version: str, destination: Path) -> Path:
    properties = (f"-p:Version={version}", f"-p:ModuleFile={module}", f"-p:LicenseFile={licence}")
    folders = ("--artifacts-path", WORK / "artifacts", "--source", WORK, "-o", destination)
    dotnet.run("pack", ROOT / "bindings" / "cuda", *properties, *folders, env=dotnet.variables())
    return destination / f"Oarlock.Cuda.{version}.nupkg"
