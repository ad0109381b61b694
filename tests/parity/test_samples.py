"""The samples that need a trained model, against OpenCV's face detector and ONNX Runtime."""

import runpy

import cv2
import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from tests.bindings import programs
from tests.parity.test_models import trained
from tools.dev.paths import ROOT


def photo(name):
    return cv2.imread(trained(f"images/photos/{name}.png"))


def crowd():
    """Wider than high, with faces of three sizes."""
    astronaut, picture = photo("astronaut"), np.zeros((480, 960, 3), np.uint8)
    picture[:, :480] = cv2.resize(astronaut[:256, 100:356], (480, 480))
    picture[:256, 480:736] = astronaut[:256, 100:356][:, ::-1]
    picture[256:, 736:] = cv2.resize(astronaut[:192, 130:322], (224, 224))
    return picture


@pytest.mark.parametrize(
    ("make", "count"),
    [(lambda: photo("astronaut"), 1), (crowd, 3), (lambda: np.full((50, 70, 3), 128, np.uint8), 0)],
    ids=["astronaut", "crowd", "blank"],
)
def test_faces(make, count, tmp_path):
    model, picture = trained("onnx/yunet/yunet_n_320_320.onnx"), make()
    cv2.imwrite(tmp_path / "in.png", picture)
    lines = programs.output_of("faces", model, "in.png", "out.png", cwd=tmp_path).splitlines()
    found = np.array([[float(line.split()[i]) for i in (1, 2, 3, 4, 6)] for line in lines]).reshape(-1, 5)

    scale, square = 320 / max(picture.shape), np.zeros((320, 320, 3), np.uint8)
    small = cv2.resize(picture, None, fx=scale, fy=scale)
    square[: small.shape[0], : small.shape[1]] = small
    _, faces = cv2.FaceDetectorYN.create(str(model), "", (320, 320), 0.6, 0.3).detect(square)
    faces = np.zeros((0, 15)) if faces is None else faces
    assert len(found) == len(faces) == count
    # OpenCV rounds the resized picture to whole grey levels.
    corners = np.hstack([faces[:, :2], faces[:, :2] + faces[:, 2:4]])
    np.testing.assert_allclose(found[:, :4] * scale, corners, atol=0.5)
    np.testing.assert_allclose(found[:, 4], faces[:, 14], atol=0.005)

    drawn = cv2.imread(tmp_path / "out.png")
    for left, top, right, bottom in found[:, :4].astype(int):
        assert (drawn[top + 1, left + 2 : right] == (0, 255, 0)).all()
        assert (
            drawn[top + 3 : bottom - 2, left + 3 : right - 2] == picture[top + 3 : bottom - 2, left + 3 : right - 2]
        ).all()
    assert (drawn != picture).any() == bool(count)


def test_sentence_embeddings():
    sample = runpy.run_path(ROOT / "samples" / "python" / "embed.py")
    sentences = [
        "How do I row?",
        "Pull both oars through the water, then lift them out.",
        "",
        "Où est 北京?",
        "far " * 400,
    ]
    session = onnxruntime.InferenceSession(hf_hub_download(sample["REPOSITORY"], "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(sample["REPOSITORY"], "tokenizer.json")).compile()
    # One at a time, so that the expected values owe nothing to padding and masks.
    for sentence, vector in zip(sentences, sample["embed"](sentences), strict=True):
        ids = np.array([tokenizer.encode(sentence, padding=None, truncation=Truncation(max_length=256)).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, feed)[0][0].mean(axis=0)
        np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-5)


def test_the_embedding_command_of_the_manual():
    [_, command], [_, printed] = (programs.snippets("samples.md", language) for language in ("sh", "text"))
    assert programs.output_of("sh", "-ec", command, cwd=ROOT) == printed
