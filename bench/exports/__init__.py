"""Makes the model files that no folder of trained models supplies, and keeps them in build/models.

Each exporter is a program of its own, `python -m bench.exports.MODULE NAME FOLDER`, because frameworks read their
settings once, at import, and do not share a process well.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools.dev import conda
from tools.dev.paths import BUILD, DEPS, ROOT

CACHE = BUILD / "models"

# PyTorch is large, so it is installed only when a model needs it.
TORCH_PREFIX = DEPS / "torch"
TORCH_PACKAGES = Path(__file__).with_name("torch-environment.yml")


def cached(key: str, make: Callable[[Path], object]) -> Path:
    """The folder `key` of the cache. If it is missing, `make` fills it; an interrupted attempt leaves nothing."""
    folder = CACHE / key
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        print(f"making {key}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch) / key
            unfinished.mkdir()
            make(unfinished)
            unfinished.rename(folder)
    return folder


def run_exporter(module: str, *arguments: str | Path, python: str | Path = sys.executable) -> None:
    command = [str(python), "-m", f"bench.exports.{module}", *map(str, arguments)]
    # Without the flag, PaddlePaddle 3 saves JSON in place of a .pdmodel.
    env = {**os.environ, "FLAGS_enable_pir_api": "0"}
    result = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{result.stdout[-2000:]}{result.stderr[-4000:]}")


def paddle_vision(name: str) -> Path:
    return cached(name, lambda folder: run_exporter("paddle_vision", name, folder)) / "model.pdmodel"


def synthetic(name: str) -> Path:
    return cached(name, lambda folder: run_exporter("synthetic", name, folder)) / "model.onnx"


def pytorch(name: str) -> Path:
    def make(folder: Path) -> None:
        conda.provision(TORCH_PREFIX, conda.read_specs(TORCH_PACKAGES))
        run_exporter("pytorch", name, folder, python=TORCH_PREFIX / "bin" / "python")

    return cached(name, make) / "model.onnx"


def downloaded(name: str, repository: str, file: str) -> Path:
    def make(folder: Path) -> None:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(repository, file), folder / "model.onnx")

    return cached(name, make) / "model.onnx"


def converted_to_onnx(name: str, graph: Path, *options: str) -> Path:
    return cached(f"{name}-as-onnx", lambda folder: run_exporter("to_onnx", graph, folder, *options)) / "model.onnx"


def quantised(name: str, graph: Path) -> Path:
    return cached(name, lambda folder: run_exporter("quantise", graph, folder)) / "model.onnx"


def converted_to_ncnn(name: str, graph: Path, shape: tuple[int, ...]) -> Path:
    sizes = f"[{','.join(map(str, shape))}]"
    return cached(f"{name}-as-ncnn", lambda folder: run_exporter("to_ncnn", graph, sizes, folder)) / "model.ncnn.param"
