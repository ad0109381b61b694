"""The models that are measured, and their inputs."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bench import exports

Arrays = dict[str, np.ndarray]

DETECTION = "OCR and detection"
MOBILE = "mobile classifiers"
DENSE = "dense networks"
RECURRENT = "recurrent networks"
TINY = "tiny networks"
LARGE = "large exports"


class MissingModel(Exception):
    pass


def trained(path: str) -> Path:
    """A file in the folder of trained models."""
    folder = os.environ.get("OARLOCK_MODELS")
    if not folder or not (Path(folder) / path).exists():
        raise MissingModel(f"set OARLOCK_MODELS to a folder that holds {path}")
    return Path(folder) / path


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def images(name: str, height: int, width: int, batch: int) -> Arrays:
    return {name: noise(batch, 3, height, width)}


def token_ids(batch: int, length: int) -> np.ndarray:
    return np.random.default_rng(length).integers(1000, 30000, (batch, length))


def tokens(length: int, batch: int) -> Arrays:
    """Every sentence but the first is padded."""
    lengths = np.linspace(length, (length + 1) // 2, batch).astype(np.int64)
    mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
    return {"input_ids": token_ids(batch, length) * mask, "attention_mask": mask, "token_type_ids": 0 * mask}


def gpt2_step(length: int, past: int, batch: int) -> Arrays:
    return {
        "input_ids": token_ids(batch, length),
        "attention_mask": np.ones((batch, past + length), np.int64),
        **{f"past_{i}": noise(batch, 12, past, 64) * (1 - i / 48) for i in range(24)},
    }


def speech(batch: int) -> Arrays:
    return {"input_features": noise(batch, 80, 3000) / 2}


@dataclass(frozen=True)
class Model:
    name: str
    group: str
    graph: Callable[[], Path]  # Makes the file if need be.
    inputs: Callable[[int], Arrays]  # For a batch size.
    has_free_batch: bool = True
    on_request: bool = False  # It needs a large download.

    def onnx(self) -> Path:
        from bench.runtimes import paddle_weights

        graph = self.graph()
        weights = paddle_weights(graph)
        return exports.converted_to_onnx(self.name, graph, weights) if weights else graph


def _detector(name: str, path: str, input_name: str, height: int, width: int, free_batch: bool = True) -> Model:
    return Model(name, DETECTION, partial(trained, path), partial(images, input_name, height, width), free_batch)


def _classifier(name: str, group: str) -> Model:
    return Model(name, group, partial(exports.paddle_vision, name), partial(images, "x", 224, 224))


def _synthetic(name: str, group: str, inputs: Callable[[int], Arrays]) -> Model:
    return Model(name, group, partial(exports.synthetic, name), inputs)


def _pytorch(name: str, inputs: Callable[[int], Arrays], group: str = LARGE) -> Model:
    return Model(name, group, partial(exports.pytorch, name), inputs, on_request=True)


_MINILM = partial(exports.downloaded, "minilm", "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")

MODELS = {
    model.name: model
    for model in [
        _detector("ppocr_det", "paddle/ch_PP-OCRv3_det/inference.pdmodel", "x", 640, 640),
        _detector("ppocr_cls", "paddle/ch_ppocr_mobile_v2.0_cls/inference.pdmodel", "x", 48, 192),
        _detector("mtcnn_pnet", "paddle/mtcnn_pnet/PNet.pdmodel", "x", 240, 320),
        _detector("yunet", "onnx/yunet/yunet_n_320_320.onnx", "input", 320, 320, free_batch=False),
        _detector("picodet", "onnx/picodet_xs/picodet_xs_320_processed.onnx", "image", 320, 320, free_batch=False),
        _classifier("mobilenet_v2", MOBILE),
        _classifier("mobilenet_v3_small", MOBILE),
        _classifier("mobilenet_v3_large", MOBILE),
        _classifier("shufflenet_v2_x1_0", MOBILE),
        _classifier("mobilenet_v1", DENSE),
        _classifier("resnet18", DENSE),
        _classifier("resnet50", DENSE),
        Model("minilm", DENSE, _MINILM, partial(tokens, 128), on_request=True),
        _pytorch("bert", partial(tokens, 128), DENSE),
        _synthetic("bilstm", RECURRENT, lambda batch: {"x": noise(100, batch, 256)}),
        _synthetic("bigru", RECURRENT, lambda batch: {"x": noise(100, batch, 256)}),
        _synthetic("perceptron", TINY, lambda batch: {"x": noise(batch, 32)}),
        _pytorch("torch_resnet50", partial(images, "pixel_values", 224, 224)),
        _pytorch("vit", partial(images, "pixel_values", 224, 224)),
        _pytorch("detr", partial(images, "pixel_values", 480, 640)),
        _pytorch("whisper_encoder", speech),
        _pytorch("gpt2_step", partial(gpt2_step, 1, 64)),
    ]
}
