"""Times OCR from pixels to text beside RapidOCR, on the same weights and with the same settings."""

import difflib
import statistics
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np
from PIL import Image

from bench import exports
from bench.models import trained
from bench.ocr import pages
from bench.ocr.weights import WEIGHTS, Weights, rival_packages
from bench.turns import medians_in_turns

Reader = Callable[[np.ndarray], list[str]]

PICTURES: dict[str, Callable[[], Image.Image]] = {
    "page.png": lambda: Image.open(trained("images/ocr/page.png")),
    "label": lambda: pages.render(320, 96, 24, seed=1),
    "receipt": lambda: pages.turned(pages.render(420, 640, 20, seed=2, columns=2), 3),
    "letter": lambda: pages.render(1240, 560, 28, seed=3),
}
ENGINES = ("onnxruntime", "openvino")


def _as_onnx(model: Path) -> str:
    is_onnx = model.suffix == ".onnx"
    return str(model if is_onnx else exports.converted_to_onnx(model.name, model / "inference.pdmodel"))


def _rapidocr(weights: Weights, engine: str, threads: int) -> Reader:
    from rapidocr import EngineType, RapidOCR
    from rapidocr.inference_engine.openvino.device_config import CPUConfig

    settings: dict[str, Any] = {
        "Global.log_level": "critical",
        # By default it enlarges a small picture, which is more work. These are PaddleOCR's settings, and ours.
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "Det.limit_type": "max",
        "Det.limit_side_len": 4000,
        "Det.mean": [0.485, 0.456, 0.406],
        "Det.std": [0.229, 0.224, 0.225],
        "Det.box_thresh": 0.6,
        "Det.unclip_ratio": 1.5,
        "Det.use_dilation": False,
        "Rec.rec_img_shape": [3, weights.line_height, 320],
        "Rec.rec_keys_path": weights.dictionary and str(weights.dictionary),
        "EngineConfig.onnxruntime.intra_op_num_threads": threads,
        "EngineConfig.openvino.inference_num_threads": threads,
    }
    for stage, model in (("Det", weights.detection), ("Cls", weights.orientation), ("Rec", weights.recognition)):
        settings |= {f"{stage}.model_path": _as_onnx(model), f"{stage}.engine_type": EngineType(engine)}
    pipeline = RapidOCR(params=settings)
    # It has no setting for this, and OpenVINO would choose bf16 on some processors.
    in_fp32 = {"INFERENCE_NUM_THREADS": str(threads), "INFERENCE_PRECISION_HINT": "f32"}
    with mock.patch.object(CPUConfig, "get_config", return_value=in_fp32):
        pipeline(np.array(pages.render(320, 96, 24)))  # Loads the models.
    return lambda picture: list(pipeline(picture).txts or [])


def _time(
    readers: dict[str, Reader], picture: np.ndarray, seconds: float, threads: int
) -> tuple[int, dict[str, float]]:
    """The number of lines, and the milliseconds of each reader."""
    ours, *theirs = (read(picture) for read in readers.values())
    for lines in theirs:
        # The order of a slanted row is each pipeline's own.
        own_words, their_words = (sorted(" ".join(text).split()) for text in (ours, lines))
        if difflib.SequenceMatcher(None, own_words, their_words, autojunk=False).ratio() < 0.8:
            raise RuntimeError(f"the pipelines disagree:\n{ours}\n{lines}")
    runs: dict[str, Any] = {name: lambda inputs, read=read: read(inputs["picture"]) for name, read in readers.items()}
    return len(ours), medians_in_turns(runs, {"picture": picture}, seconds, threads)


def _oarlock(ocr: Any, picture: np.ndarray) -> list[str]:
    return [line.text for line in ocr.read(picture, format="bgr")]


def table(threads: int, names: Iterable[str] = WEIGHTS, seconds: float = 3) -> str:
    sys.path.append(str(rival_packages()))
    cv2.setNumThreads(threads)
    heading = "".join(f"{engine:>13}{'ratio':>7}" for engine in ENGINES)
    rows = [f"RapidOCR on each engine, {threads} thread(s)", f"{'Median ms':<18}{'lines':>6}{'oarlock':>9}{heading}"]
    ratios: dict[str, list[float]] = {engine: [] for engine in ENGINES}
    for name in names:
        weights = WEIGHTS[name]()
        readers: dict[str, Reader] = {"oarlock": partial(_oarlock, weights.load(threads=threads))}
        readers |= {engine: _rapidocr(weights, engine, threads) for engine in ENGINES}
        for title, draw in PICTURES.items():
            lines, times = _time(readers, np.array(draw().convert("RGB"))[:, :, ::-1].copy(), seconds, threads)
            rows.append(f"{name:<7}{title:<11}{lines:>6}{times['oarlock']:>9.1f}")
            for engine in ENGINES:
                ratios[engine].append(times[engine] / times["oarlock"])
                rows[-1] += f"{times[engine]:>13.1f}{ratios[engine][-1]:>7.2f}"
    means = "".join(f"{statistics.geometric_mean(ratios[engine]):>20.2f}" for engine in ENGINES)
    return "\n".join([*rows, f"{'geometric mean':<33}{means}"])
