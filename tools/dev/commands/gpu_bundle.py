"""Make dist/gpu-bundle, a folder whose run.py tests and times the CUDA back end on a bare GPU machine."""

import argparse
import os
import shutil
from pathlib import Path

from tools.dev import cmake, cuda, environment
from tools.dev.cuda import MODULE
from tools.dev.paths import DIST, ENV, ROOT
from tools.dev.process import DevError, call, say

MAX_MEGABYTES = 40
TEST_LIBRARIES = ("libCatch2*.so.*.*", "libstdc++.so.6", "libgcc_s.so.1")
SOURCES = ("bench/cuda/*.py", "tests/cuda/on_device*.py", "tests/bindings/models.py")
MODELS = ("paddle/ch_PP-OCRv3_det", "paddle/ch_ppocr_mobile_v2.0_cls", "paddle/en_number_mobile_v2.0_rec", "onnx/yunet")


def run(args: argparse.Namespace) -> None:
    native = cmake.build(targets=["oarlock_python", "test_backends"])
    assemble(DIST / "gpu-bundle", native, cuda.build("cuda", "cuda_tilings"), cuda.build("cuda-compute75"))


def assemble(bundle: Path, native: Path, every: Path, oldest: Path) -> None:
    shutil.rmtree(bundle, ignore_errors=True)
    package = native / "python" / "oarlock"
    binaries = {
        **{f"oarlock/{file.name}": file for file in package.glob("_native*.so")},
        "oarlock/lib/libpaddle_capi_shared.so": native / "lib" / "libpaddle_capi_shared.so",
        "oarlock/lib/libpaddle_ocr.so": native / "lib" / "libpaddle_ocr.so",
        f"oarlock/lib/{MODULE}": every / "lib" / MODULE,
        f"compute75/{MODULE}": oldest / "lib" / MODULE,
        "bin/test_backends": native / "bin" / "test_backends",
        **{f"bin/{file.name}": file for pattern in TEST_LIBRARIES for file in (ENV / "lib").glob(pattern)},
        "bin/cuda_tilings": every / "bin" / "cuda_tilings",
    }
    sources = {
        "run.py": ROOT / "tests" / "cuda" / "run_bundle.py",
        **{f"oarlock/{file.name}": file for file in package.glob("*.py")},
        **{str(file.relative_to(ROOT)): file for pattern in SOURCES for file in ROOT.glob(pattern)},
    }
    for name, source in (binaries | sources).items():
        (bundle / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, bundle / name)
    call("x86_64-conda-linux-gnu-strip", *(bundle / name for name in binaries), env=environment.base())
    # So that no installed package of the same name is taken in their place.
    for folder in ("bench", "tests"):
        (bundle / folder / "__init__.py").touch()
    if models := os.environ.get("OARLOCK_MODELS"):
        for name in MODELS:
            shutil.copytree(Path(models) / name, bundle / "models" / name, copy_function=shutil.copyfile)
        for path in (bundle / "models").rglob("*/"):
            path.chmod(0o755)
    else:
        say("OARLOCK_MODELS is not set, so the bundle will skip the checks on real models")
    megabytes = sum(file.stat().st_size for file in bundle.rglob("*")) / 1e6
    if megabytes > MAX_MEGABYTES:
        raise DevError(f"{bundle} has {megabytes:.0f} MB, which is over {MAX_MEGABYTES}")
    say(f"{bundle} has {megabytes:.0f} MB; on the GPU machine, run `python run.py` in it")
