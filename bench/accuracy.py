"""How often each precision gives the same answers as fp32, on trained weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path

import numpy as np
import oarlock
from huggingface_hub import hf_hub_download
from PIL import Image

from bench.models import MODELS, Arrays, MissingModel, trained
from bench.runtimes import REDUCED_TOLERANCES, relative_error

Outputs = list[np.ndarray]

# Words that are whole tokens, so that no tokeniser is needed.
SUBJECTS = ["the old man", "a small dog", "our teacher", "the central bank"]
PHRASES = ["walked home in the rain", "raised interest rates again", "could not find the key", "likes loud music"]


@dataclass(frozen=True)
class Task:
    name: str
    graph: Callable[[], Path]
    inputs: Callable[[], Iterator[Arrays]]
    compare: Callable[[Outputs, Outputs], str]  # Takes the first output for every input, and the same in fp32.


def as_tensor(picture: Image.Image, mean: float, deviation: float) -> np.ndarray:
    return np.ascontiguousarray(
        (np.asarray(picture.convert("RGB"), np.float32).transpose(2, 0, 1)[None] - mean) / deviation
    )


def photo_crops() -> Iterator[Arrays]:
    for name, left, top in product(["astronaut", "camera", "chelsea"], range(4), range(4)):
        photo = Image.open(trained(f"images/photos/{name}.png"))
        box = np.array([left, top, left + 7, top + 7]) / 10 * np.tile(photo.size, 2)
        yield {"pixel_values": as_tensor(photo.resize((224, 224), box=tuple(box)), 114, 58)}


def sentences() -> Iterator[Arrays]:
    words = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "vocab.txt")).read_text("utf-8").split("\n")
    for subject, phrase in product(SUBJECTS, PHRASES):
        ids = np.array([[words.index(word) for word in f"[CLS] {subject} {phrase} . [SEP]".split()]])
        yield {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def text_lines() -> Iterator[Arrays]:
    for name, width in product(["joint", "pain", "future"], range(64, 192, 8)):
        yield {"x": as_tensor(Image.open(trained(f"images/ocr/{name}.png")).resize((width, 32)), 127.5, 127.5)}


def pages() -> Iterator[Arrays]:
    for width in (384, 512, 640, 768):
        yield {"x": as_tensor(Image.open(trained("images/ocr/page.png")).resize((width, width // 2)), 114, 58)}


def same_answers(answer: Callable[[np.ndarray], object]) -> Callable[[Outputs, Outputs], str]:
    def compare(outputs: Outputs, exact: Outputs) -> str:
        return f"{sum(answer(a) == answer(b) for a, b in zip(outputs, exact, strict=True))} of {len(exact)} the same"

    return compare


def characters(probabilities: np.ndarray) -> list[int]:
    return [index for index, _ in groupby(probabilities[0].argmax(-1)) if index != 0]


def least_cosine(outputs: Outputs, exact: Outputs) -> str:
    ours, theirs = (np.stack([tokens[0].mean(0, np.float64) for tokens in side]) for side in (outputs, exact))
    cosines = (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    return f"least cosine of {len(exact)}: {cosines.min():.7f}"


def flipped_pixels(outputs: Outputs, exact: Outputs) -> str:
    ours, theirs = (np.concatenate([page.ravel() > 0.3 for page in side]) for side in (outputs, exact))
    return f"{(ours != theirs).sum()} flipped, against {theirs.sum()} of text"


TASKS = [
    Task("ResNet-50, top class", MODELS["torch_resnet50"].graph, photo_crops, same_answers(np.argmax)),
    Task("MiniLM, sentence embedding", MODELS["minilm"].graph, sentences, least_cosine),
    Task("BERT-base, mean of tokens", MODELS["bert"].graph, sentences, least_cosine),
    Task(
        "PP-OCR recogniser, text",
        lambda: trained("paddle/en_number_mobile_v2.0_rec"),
        text_lines,
        same_answers(characters),
    ),
    Task("PP-OCRv3 detector, mask pixels", MODELS["ppocr_det"].graph, pages, flipped_pixels),
]


def first_outputs(task: Task, precision: str) -> Outputs:
    model = oarlock.Model(task.graph(), threads=1, precision=precision)
    return [next(iter(model.run(inputs).values())) for inputs in task.inputs()]


def report() -> str:
    lines = []
    for task in TASKS:
        lines.append(task.name)
        exact = None
        for precision in REDUCED_TOLERANCES:
            try:
                exact = exact or first_outputs(task, "fp32")
                outputs = first_outputs(task, precision)
            except (oarlock.UnsupportedError, MissingModel) as reason:
                lines.append(f"  {precision:6}not run: {reason}")
                continue
            worst = max(map(relative_error, outputs, exact))
            lines.append(f"  {precision:6}error {worst:.1e}, {task.compare(outputs, exact)}")
    return "\n".join(lines)
