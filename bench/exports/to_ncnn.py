"""Converts an ONNX model for one input shape with pnnx, ncnn's own converter."""

import subprocess
import sys
from pathlib import Path

from bench.exports import cached


def install(folder: Path) -> None:
    # The program needs nothing else; the package's Python half would bring PyTorch.
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", str(folder)]
    subprocess.run([*pip, "pnnx==20261020"], check=True)


def main(graph: str, shape: str, folder: str) -> None:
    source = Path(folder) / "model.onnx"
    source.symlink_to(Path(graph).resolve())
    command = [str(cached("pnnx", install) / "pnnx" / "pnnx"), source.name, f"inputshape={shape}", "fp16=0"]
    subprocess.run(command, cwd=folder, check=True)
    for file in Path(folder).iterdir():
        if not file.name.startswith("model.ncnn."):
            file.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
