"""Prints layers for cuda_tilings: typical ones, which the rule is fitted to, or ragged ones with `--ragged`."""

import itertools
import sys
from collections.abc import Iterator

# kind, height, width, channels, outputs, kernel, stride, residual
Layer = tuple[str, int, int, int, int, int, int, int]


def bottlenecks() -> Iterator[Layer]:
    size, channels = 56, 64
    for width in (64, 128, 256, 512):
        stride = 1 if width == 64 else 2
        yield "gemm", size, size, channels, width, 1, 1, 0
        yield "gemm", size, size, channels, 4 * width, 1, stride, 0
        yield "gemm", size, size, width, width, 3, stride, 0
        size, channels = size // stride, 4 * width
        yield "gemm", size, size, width, channels, 1, 1, 1
        yield "gemm", size, size, channels, width, 1, 1, 0
        yield "gemm", size, size, width, width, 3, 1, 0
    yield "gemm", 1, 1, channels, 1000, 1, 1, 0


def inverted_residuals() -> Iterator[Layer]:
    size, channels = 112, 16
    yield "gemm", size, size, 32, channels, 1, 1, 0
    for outputs, first_stride in ((24, 2), (32, 2), (64, 2), (96, 1), (160, 2), (320, 1)):
        for stride in (first_stride, 1) if outputs < 320 else (1,):
            yield "fused", size, size, channels, 6 * channels, 3, stride, 0
            size //= stride
            yield "gemm", size, size, 6 * channels, outputs, 1, 1, int(channels == outputs)
            channels = outputs
    yield "gemm", size, size, channels, 1280, 1, 1, 0
    yield "gemm", 1, 1, 1280, 1000, 1, 1, 0


def transformer(tokens: int, width: int) -> Iterator[Layer]:
    for channels, outputs, residual in ((1, 3, 0), (1, 1, 1), (1, 4, 0), (4, 1, 1)):
        yield "gemm", 1, tokens, channels * width, outputs * width, 1, 1, residual


def detector() -> Iterator[Layer]:
    yield "gemm", 160, 160, 96, 24, 3, 1, 0
    yield "gemm", 40, 40, 96, 24, 3, 1, 0
    yield "gemm", 320, 320, 8, 8, 1, 1, 1
    yield "gemm", 1, 1, 96, 24, 1, 1, 0
    yield "fused", 80, 80, 24, 64, 5, 1, 0
    yield "fused", 3, 96, 32, 200, 5, 1, 0


def typical() -> Iterator[tuple[str, int, Layer]]:
    layers = dict.fromkeys([*bottlenecks(), *inverted_residuals(), *transformer(128, 768)])
    for precision, images in (("fp16", 1), ("tf32", 1), ("fp32", 1), ("fp16", 32), ("fp16", 6)):
        yield from ((precision, images, layer) for layer in layers)
    for precision in ("fp16", "tf32", "fp32"):
        yield from ((precision, 1, layer) for layer in (*transformer(40, 384), *detector()))
        if precision != "fp16":
            yield from ((precision, 8, layer) for layer in list(layers)[::5])


def ragged() -> Iterator[tuple[str, int, Layer]]:
    layers: list[Layer] = [
        ("gemm", 1, 37, 520, 30, 1, 1, 1),
        ("gemm", 9, 5, 24, 13, 3, 2, 0),
        ("gemm", 29, 33, 72, 200, 3, 2, 1),
        ("gemm", 1, 2999, 40, 1000, 1, 1, 1),
        ("gemm", 1, 3, 9000, 66, 1, 1, 0),
        ("fused", 13, 19, 40, 52, 3, 2, 0),
        ("fused", 11, 21, 8, 100, 3, 1, 0),
        ("fused", 6, 9, 16, 24, 5, 2, 0),
    ]
    return itertools.product(("fp16", "tf32", "fp32"), (2,), layers)


if __name__ == "__main__":
    for math, batch, (kind, *sizes) in ragged() if "--ragged" in sys.argv else typical():
        print(kind, math, batch, *sizes)
