"""How long each command takes from start to exit, on small and large inputs."""

import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import helper
from PIL import Image

from bench import models
from tools.dev.paths import BUILD, ROOT

WORK = BUILD / "bench-command-line"
ROUNDS = 3


def write_files() -> None:
    def save(name: str, nodes: list[onnx.NodeProto]) -> None:
        x, y = (helper.make_tensor_value_info(port, 1, None) for port in (nodes[0].input[0], nodes[-1].output[0]))
        onnx.save(helper.make_model(helper.make_graph(nodes, name, [x], [y])), WORK / f"{name}.onnx")

    save("relu", [helper.make_node("Relu", ["x"], ["y"])])
    save("long", [helper.make_node("Sin", [f"x{i}"], [f"x{i + 1}"]) for i in range(20_000)])
    np.save(WORK / "large.npy", models.noise(12, 1024, 1024))
    photo = Image.open(models.trained("images/photos/chelsea.png")).convert("RGB")
    exif = Image.Exif()
    exif[0x112] = 6  # As a phone that is held upright writes.
    for folder, size, count in (("phone", (4032, 3024), 12), ("small", (96, 64), 1000)):
        (WORK / folder).mkdir()
        photo.resize(size).save(WORK / folder / "0.jpg", quality=90, exif=exif)
        for i in range(1, count):
            shutil.copy(WORK / folder / "0.jpg", WORK / folder / f"{i}.jpg")


def seconds(arguments: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(["oarlock", *arguments], cwd=WORK, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def report() -> str:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    write_files()
    digits, detector = ROOT / "samples/classify/digits.merged", models.trained("onnx/picodet_xs")
    cases: dict[str, list[str | Path]] = {
        "doctor": ["doctor"],
        "inspect, PicoDet": ["inspect", detector, "--draw", "graph.svg"],
        "inspect, 20,000 nodes": ["inspect", "long.onnx", "--draw", "graph.svg"],
        "check, PicoDet": ["check", detector, "small/0.jpg"],
        "check, 20,000 nodes": ["check", "long.onnx", "--shape", "8"],
        "profile, 20,000 nodes": ["profile", "long.onnx", "--shape", "8", "-n", "1", "--trace", "trace.json"],
        "merge, PicoDet": ["merge", detector, "-o", "merged"],
        "run, a small picture": ["run", digits, "small/0.jpg"],
        "run, 1,000 of them": ["run", digits, "small", "--json"],
        "run, a 12 MP photograph": ["run", digits, "phone/0.jpg"],
        "run, 12 of them": ["run", digits, "phone", "--json"],
        "run, 48 MB in and out": ["run", "relu.onnx", "large.npy", "-o", "out.npz"],
    }
    lines = (f"{title:<28}{1e3 * min(seconds(case) for _ in range(ROUNDS)):>10.1f}" for title, case in cases.items())
    return "\n".join([f"The best of {ROUNDS}, in ms", *lines])
