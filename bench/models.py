"""The models that are measured, and their inputs."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench import exports
from bench.runtimes import is_paddle

Arrays = dict[str, np.ndarray]

DETECTION = "OCR and detection"
MOBILE = "mobile classifiers"
DENSE = "dense networks"
RECURRENT = "recurrent networks"
TINY = "tiny networks"
QUANTISED = "int8 files"
LARGE = "large exports"
HELD_BACK = "held back"  # Kernels are not tuned on these.
VARIED = VARIED_TUNED, VARIED_HELD_BACK = "other architectures", "other architectures, held back"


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


@dataclass(frozen=True)
class Picture:
    """An input that a trained model responds to. On noise its outputs are so near zero that any error looks large."""

    input: str
    path: str
    pixel_range: tuple[float, float]
    channels: int = 3

    def __call__(self, height: int, width: int, batch: int) -> Arrays:
        """A batch of ever closer crops."""
        picture = Image.open(trained(self.path)).convert("RGB" if self.channels == 3 else "L")
        boxes = [(0, 0, picture.width / (1 + i / 3), picture.height / (1 + i / 2)) for i in range(batch)]
        pixels = np.stack([np.atleast_3d(picture.resize((width, height), box=box)) for box in boxes])
        scaled = np.interp(pixels.transpose(0, 3, 1, 2), (0, 255), self.pixel_range)
        return {self.input: np.ascontiguousarray(scaled, np.float32)}


_TEXT, _FACE = "images/ocr/page.png", "images/photos/astronaut.png"

# Each file, with its input.
TRAINED = {
    "ppocr_det": ("paddle/ch_PP-OCRv3_det/inference.pdmodel", Picture("x", _TEXT, (-2.1, 2.4))),
    "ppocr_cls": ("paddle/ch_ppocr_mobile_v2.0_cls/inference.pdmodel", Picture("x", _TEXT, (-1, 1))),
    "ppocr_cls_onnx": ("onnx/ppocr_cls/ch_ppocr_mobile_v2.0_cls_infer.onnx", Picture("x", _TEXT, (-1, 1))),
    "ppocr_rec": ("paddle/en_number_mobile_v2.0_rec/inference.pdmodel", Picture("x", "images/ocr/future.png", (-1, 1))),
    "blazeface": ("paddle/blazeface_fluid/__model__", Picture("image", _FACE, (-0.9, 1.1))),
    "mtcnn_pnet": ("paddle/mtcnn_pnet/PNet.pdmodel", Picture("x", _FACE, (-1, 1))),
    "face_mask": ("paddle/face_mask_detection/__model__", Picture("data", _FACE, (0, 1))),
    "yunet": ("onnx/yunet/yunet_n_320_320.onnx", Picture("input", _FACE, (0, 255))),
    "picodet": ("onnx/picodet_xs/picodet_xs_320_processed.onnx", Picture("image", _FACE, (-2.1, 2.4))),
    "mnist": ("onnx/mnist/mnist.onnx", Picture("Input3", "images/mnist/digit3_a.png", (0, 1), channels=1)),
}


LAC = "paddle/lac_seg_lod/__model__"


def sentences(*lengths: int) -> dict[str, Any]:
    """Character ids for LAC."""
    import oarlock

    ids = np.random.default_rng(lengths).integers(0, 8224, (sum(lengths), 1))
    return {"words": oarlock.Sequences(ids, [np.cumsum([0, *lengths])])}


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
    """Like a log-mel spectrogram: gliding harmonics in syllables for ten seconds, then silence."""
    voice, band, frame = np.ogrid[:batch, :80, :3000]
    harmonics = np.cos(band / (1 + np.sin(frame / 37 + voice) / 4)) * np.exp(-band / 50)
    loudness = np.maximum(np.sin(frame / 7 + voice), 0) * (frame < 1000)
    return {"input_features": (loudness * (1.2 - band / 100 + harmonics / 2) - 0.6).astype(np.float32)}


@dataclass(frozen=True)
class Model:
    name: str
    group: str
    graph: Callable[[], Path]  # Makes the file if need be.
    inputs: Callable[[int], Arrays]  # For a batch size.
    has_free_batch: bool = True
    on_request: bool = False  # It needs a large download.
    published_onnx: str | None = None  # A trained file of the same network, for rivals in place of a conversion.
    has_onnx: bool = True  # Otherwise the converter refuses it, and only Paddle Inference is a rival.
    ranks_rows: bool = False  # Rows whose scores differ only by rounding may then change places.
    conversion_options: tuple[str, ...] = ()

    def onnx(self) -> Path:
        if self.published_onnx:
            return trained(self.published_onnx)
        graph = self.graph()
        return exports.converted_to_onnx(self.name, graph, *self.conversion_options) if is_paddle(graph) else graph


def _trained(name: str, height: int, width: int) -> Model:
    path, picture = TRAINED[name]
    # These ONNX files fix the batch size.
    return Model(name, DETECTION, partial(trained, path), partial(picture, height, width), is_paddle(Path(path)))


def _classifier(name: str, group: str) -> Model:
    return Model(name, group, partial(exports.paddle_vision, name), partial(images, "x", 224, 224))


def _synthetic(name: str, group: str, inputs: Callable[[int], Arrays]) -> Model:
    return Model(name, group, partial(exports.synthetic, name), inputs)


def _pytorch(name: str, inputs: Callable[[int], Arrays], group: str = LARGE) -> Model:
    return Model(name, group, partial(exports.pytorch, name), inputs, on_request=True)


def _varied(name: str, group: str, *shape: int) -> Model:
    """The name starts with its library. The shape is a sample's, and is built into the file."""
    recipe = f"{name}-{'x'.join(map(str, shape))}"
    graph = partial(exports.pytorch, recipe)
    return Model(name.split("-")[1], group, graph, lambda _: {"x": noise(1, *shape)}, False, on_request=True)


def _quantised(model: Model) -> Model:
    name = f"{model.name}_int8"
    return Model(name, QUANTISED, lambda: exports.quantised(name, model.onnx()), model.inputs, on_request=True)


# The converter would build the declared size of 32x100 into this one.
_CLS = replace(_trained("ppocr_cls", 48, 192), published_onnx=TRAINED["ppocr_cls_onnx"][0])
_MINILM = partial(exports.downloaded, "minilm", "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
_MINILM_INT8 = partial(exports.downloaded, "minilm_int8", "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")

MODELS = {
    model.name: model
    for model in [
        _trained("ppocr_det", 640, 640),
        _CLS,
        _trained("ppocr_rec", 32, 320),
        replace(_trained("blazeface", 512, 512), has_onnx=False, ranks_rows=True),
        replace(_trained("mtcnn_pnet", 240, 320), conversion_options=("--keep-axes",)),
        _trained("yunet", 320, 320),
        _trained("picodet", 320, 320),
        _classifier("mobilenet_v2", MOBILE),
        _classifier("mobilenet_v3_small", MOBILE),
        _classifier("mobilenet_v3_large", MOBILE),
        _classifier("shufflenet_v2_x1_0", MOBILE),
        _classifier("mobilenet_v1", DENSE),
        _classifier("resnet18", DENSE),
        _classifier("resnet50", DENSE),
        Model("minilm", DENSE, _MINILM, partial(tokens, 128), on_request=True),
        _pytorch("bert", partial(tokens, 128), DENSE),
        _quantised(_classifier("mobilenet_v2", MOBILE)),
        _quantised(_classifier("resnet50", DENSE)),
        Model("minilm_int8", QUANTISED, _MINILM_INT8, partial(tokens, 128), on_request=True),
        _synthetic("bilstm", RECURRENT, lambda batch: {"x": noise(100, batch, 256)}),
        _synthetic("bigru", RECURRENT, lambda batch: {"x": noise(100, batch, 256)}),
        Model(
            "lac", RECURRENT, partial(trained, LAC), lambda batch: sentences(*[30, 9, 52, 17] * batch), has_onnx=False
        ),
        _synthetic("perceptron", TINY, lambda batch: {"x": noise(batch, 32)}),
        replace(_trained("ppocr_det", 736, 416), name="ppocr_det_736x416", group=HELD_BACK),
        replace(_CLS, name="ppocr_cls_6_lines", group=HELD_BACK, inputs=lambda batch: _CLS.inputs(6 * batch)),
        replace(_trained("face_mask", 260, 260), group=HELD_BACK),
        *(_classifier(name, HELD_BACK) for name in ["squeezenet1_1", "densenet121", "googlenet", "resnext50_32x4d"]),
        _pytorch("torch_resnet50", partial(images, "pixel_values", 224, 224)),
        _pytorch("vit", partial(images, "pixel_values", 224, 224)),
        _pytorch("detr", partial(images, "pixel_values", 480, 640)),
        _pytorch("whisper_encoder", speech),
        _pytorch("gpt2_step", partial(gpt2_step, 1, 64)),
        _varied("torchvision-deeplabv3_mobilenet_v3_large", VARIED_TUNED, 3, 320, 320),
        _varied("transformers-segformer", VARIED_TUNED, 3, 256, 256),
        _varied("torchvision-mc3_18", VARIED_TUNED, 3, 8, 64, 64),
        *(_varied(f"timm-{name}", VARIED_TUNED, 3, 224, 224) for name in ["convnext_atto", "ghostnet_100", "mixnet_s"]),
        _varied("torchvision-s3d", VARIED_HELD_BACK, 3, 16, 224, 224),
        *(
            _varied(f"timm-{name}", VARIED_HELD_BACK, 3, 224, 224)
            for name in [
                "pvt_v2_b0",
                "fastvit_t8",
                "efficientformerv2_s0",
                "inception_next_atto",
                "dla34",
                "xcit_nano_12_p16_224",
            ]
        ),
    ]
}
