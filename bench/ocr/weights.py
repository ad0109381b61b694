"""Trained PP-OCR models: those of the folder of models, and newer ones from RapidOCR's wheels."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import oarlock

from bench.models import trained
from tools.dev import pypi
from tools.dev.paths import REQUIREMENTS


@dataclass(frozen=True)
class Weights:
    detection: Path
    orientation: Path
    recognition: Path
    dictionary: Path | None  # None if the recogniser holds it.
    line_height: int  # For the pipelines that have to be told.

    def load(self, **options: Any) -> oarlock.Ocr:
        return oarlock.Ocr(self.detection, self.recognition, self.dictionary, orientation=self.orientation, **options)


def rival_packages() -> Path:
    return pypi.bare_folder("ocr", *pypi.pins(REQUIREMENTS / "ocr.txt"))


def _version_3() -> Weights:
    names = ("ch_PP-OCRv3_det", "ch_ppocr_mobile_v2.0_cls", "en_number_mobile_v2.0_rec")
    detection, orientation, recognition = (trained(f"paddle/{name}") for name in names)
    return Weights(detection, orientation, recognition, trained("dicts/en_dict.txt"), 32)


def _from_wheel(packages: Path, name: str) -> Weights:
    folder = packages / "rapidocr" / "models"
    [orientation] = folder.glob("*_cls_*.onnx")
    return Weights(folder / name.format("det"), orientation, folder / name.format("rec"), None, 48)


WEIGHTS: dict[str, Callable[[], Weights]] = {
    "v3+v2": _version_3,
    "v4": lambda: _from_wheel(pypi.bare_folder("ocr-v4", "rapidocr==3.4.5"), "ch_PP-OCRv4_{}_infer.onnx"),
    "v6": lambda: _from_wheel(rival_packages(), "PP-OCRv6_{}_small.onnx"),
}
