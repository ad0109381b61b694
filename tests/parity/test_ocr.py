"""The OCR library against PaddleOCR's own pipeline, on the same weights."""

import json
import sys
from pathlib import Path

import cv2
import onnx
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from bench import models
from bench.ocr import pages
from bench.ocr.weights import WEIGHTS, rival_packages
from tests.bindings import programs

PUBLISHED = ["joint.png", "pain.png", "future.png", "page.png"]
RENDERED = {
    "upright": lambda: pages.render(520, 300, 20, seed=10),
    "columns": lambda: pages.render(700, 160, 18, seed=11, columns=3),
    "slanted": lambda: pages.turned(pages.render(420, 200, 24, seed=12), 8),
    "steep": lambda: pages.turned(pages.render(360, 160, 26, seed=13), -33),
    "sideways": lambda: pages.turned(pages.render(360, 160, 24, seed=14), -90),
    "upside-down": lambda: pages.turned(pages.render(420, 200, 24, seed=15), 180),
    "small-print": lambda: pages.render(200, 80, 11, seed=16),
    "tiny": lambda: pages.render(120, 60, 16, seed=17).crop((8, 12, 70, 38)),
    "huge": lambda: pages.render(5000, 900, 130, seed=18),
    "empty": lambda: Image.new("RGB", (300, 200), "white"),
    "one-pixel": lambda: Image.new("RGB", (1, 1), "white"),
}


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name, draw in RENDERED.items():
        draw().save(folder / f"{name}.png", compress_level=1)
    try:
        published = {name: models.trained(f"images/ocr/{name}") for name in PUBLISHED}
    except models.MissingModel as reason:
        pytest.skip(str(reason))
    return {**published, **{name: folder / f"{name}.png" for name in RENDERED}}


@pytest.fixture(scope="module", params=WEIGHTS)
def pipelines(request, pictures, tmp_path_factory):
    """Ours, and what PaddleOCR read in each picture."""
    weights, folder = WEIGHTS[request.param](), tmp_path_factory.mktemp("paddleocr")
    dictionary = weights.dictionary
    if dictionary is None:
        dictionary = folder / "dictionary.txt"
        [entry] = onnx.load(weights.recognition).metadata_props
        dictionary.write_text(entry.value, encoding="utf-8")
    options = {
        "det_model_dir": weights.detection,
        "cls_model_dir": weights.orientation,
        "rec_model_dir": weights.recognition,
        "rec_char_dict_path": dictionary,
        "rec_image_shape": f"3,{weights.line_height},320",
        "det_limit_side_len": 4000,
        "use_onnx": weights.recognition.suffix == ".onnx",
        "use_angle_cls": True,
        "use_gpu": False,
    }
    program, output = Path(__file__).with_name("programs") / "run_paddleocr.py", folder / "lines.json"
    arguments = [f"--{name}={value}" for name, value in options.items()]
    programs.output_of(sys.executable, "-I", program, rival_packages(), output, *pictures.values(), *arguments)
    return weights.load(), json.loads(output.read_text())


@pytest.mark.parametrize("name", [*PUBLISHED, *RENDERED])
def test_the_text_is_paddleocrs(pipelines, pictures, name):
    ocr, results = pipelines
    expected, lines = results[str(pictures[name])], ocr.read(cv2.imread(pictures[name]), format="bgr")
    assert [line.text for line in lines] == [text for text, _, _ in expected]
    assert_allclose([line.box for line in lines], [box for _, _, box in expected], atol=2)
    assert_allclose([line.score for line in lines], [score for _, score, _ in expected], atol=0.03)
