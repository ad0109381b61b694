"""Reads a .prototxt and writes a .caffemodel without Caffe, to give weights to networks that have none."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench import wire

# Every field is a list, as if it were repeated.
Message = dict[str, list[Any]]
Weights = Mapping[str, Sequence[np.ndarray]]


def parse(text: str) -> Message:
    def read(tokens: Iterator[str]) -> Message:
        message: Message = {}
        for name in iter(lambda: next(tokens, "}"), "}"):
            value = next(tokens)
            message.setdefault(name, []).append(read(tokens) if value == "{" else value.strip('"'))
        return message

    return read(iter(re.findall(r'"[^"]*"|[{}]|[^\s{}:]+', re.sub(r"#.*", "", text))))


def field(message: Message, path: str, default: Any = None) -> Any:
    """The first value at a path such as "convolution_param.group"."""
    name, _, rest = path.partition(".")
    if name not in message:
        return default
    return field(message[name][0], rest, default) if rest else message[name][0]


def seeded_weights(prototxt: Path) -> dict[str, list[np.ndarray]]:
    """For a network of square convolutions on RGB images. They keep activations from dying out or blowing up."""
    generator = np.random.default_rng(0)
    channels: dict[str, int] = {}
    weights = {}
    for layer in parse(prototxt.read_text())["layer"]:
        kind, sizes = field(layer, "type"), [channels.get(name, 3) for name in layer.get("bottom", [""])]
        size, blobs = sum(sizes) if kind == "Concat" else sizes[0], []
        if kind in ("Convolution", "InnerProduct"):
            options = field(layer, "convolution_param") or field(layer, "inner_product_param")
            kernel = [int(field(options, "kernel_size"))] * 2 if kind == "Convolution" else []
            shape = [int(field(options, "num_output")), size // int(field(options, "group", 1)), *kernel]
            size, blobs = shape[0], [generator.normal(0, np.sqrt(1.5 / np.prod(shape[1:])), shape)]
            if field(options, "bias_term") != "false":
                blobs.append(generator.normal(0, 0.1, size))
        elif kind == "BatchNorm":
            total = 999.0
            blobs = [
                total * generator.normal(0, 0.1, size),
                total * generator.uniform(0.7, 1.3, size),
                np.array([total]),
            ]
        elif kind == "Scale":
            blobs = [generator.uniform(0.8, 1.2, size), generator.normal(0, 0.1, size)]
        channels.update(dict.fromkeys(layer.get("top", []), size))
        if blobs:
            weights[field(layer, "name")] = [blob.astype(np.float32) for blob in blobs]
    return weights


def caffemodel(weights: Weights, v1: bool = False) -> bytes:
    """With `v1`, as Caffe wrote it before 2015, when every blob had four axes."""

    def blob(array: np.ndarray) -> bytes:
        if v1:
            shape = b"".join(
                bytes([8 * (i + 1)]) + wire.varint(n) for i, n in enumerate((1, 1, 1, 1, *array.shape)[-4:])
            )
        else:
            shape = wire.field(7, wire.field(1, b"".join(map(wire.varint, array.shape))))
        return shape + wire.field(5, array.astype("<f4").tobytes())

    layer_field, name_field, blob_field = (2, 4, 6) if v1 else (100, 1, 7)
    return b"".join(
        wire.field(
            layer_field,
            wire.field(name_field, name.encode()) + b"".join(wire.field(blob_field, blob(a)) for a in arrays),
        )
        for name, arrays in weights.items()
    )
