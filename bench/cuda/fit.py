"""Fits the cost model to the output of cuda_tilings, and prints the module's cost_weights.h.

python bench/cuda/layers.py | cuda_tilings | python bench/cuda/fit.py
"""

import sys
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

KERNELS = ("warp", "warpgroup", "patch")
PRECISIONS = ("fp16", "tf32", "fp32")
TERMS = 20
UNMEASURED = 1e6  # The weight of a term that no timing had, so that the rule avoids such tilings.
HEADER = """// Written by bench/cuda/fit.py from timings on an H100. There is one row for each Math.
#pragma once

#include "core/backends/cuda/module/cost.h"

namespace oarlock::cuda {
"""


def fit(terms: NDArray[Any], times: NDArray[Any], layers: NDArray[Any]) -> NDArray[Any]:
    """Positive weights that predict the times, and above all give each layer a tiling near its best."""
    starts = np.flatnonzero(np.diff(layers, prepend=-1))
    regrets = np.log(times / np.minimum.reduceat(times, starts)[layers])
    importance = np.exp(-3 * regrets)
    importance /= np.add.reduceat(importance, starts)[layers]
    used = terms.any(axis=0)
    scales = (terms / times[:, None]).sum(axis=0) / np.maximum((terms > 0).sum(axis=0), 1)
    terms = terms / np.where(used, scales, 1)
    logs, mean, square = np.full(len(scales), np.log(1 / TERMS)), np.zeros(len(scales)), np.zeros(len(scales))
    for step in range(900):
        predicted = terms @ np.exp(logs)
        chances = (np.minimum.reduceat(predicted, starts)[layers] / predicted) ** 30
        chances /= np.add.reduceat(chances, starts)[layers]
        choice = -30 * chances * (regrets - np.add.reduceat(chances * regrets, starts)[layers])
        slope = 2 * importance * np.log(predicted / times) + (choice if step >= 400 else 0)
        gradient = (slope / predicted) @ terms * np.exp(logs)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        logs -= 0.04 * mean / (np.sqrt(square) + 1e-3)
    lost = [
        part[np.argmin(guess)]
        for part, guess in zip(*(np.split(v, starts[1:]) for v in (regrets, predicted)), strict=True)
    ]
    print(
        f"{len(lost)} layers: {np.expm1(np.mean(lost)):.1%} over the best, at most {np.expm1(max(lost)):.0%}",
        file=sys.stderr,
    )
    return np.where(used, np.exp(logs) / np.where(used, scales, 1), UNMEASURED).reshape(len(KERNELS), TERMS)


def main() -> None:
    measured: dict[str, list[tuple[NDArray[Any], float, int]]] = defaultdict(list)
    numbers: dict[str, dict[str, int]] = defaultdict(dict)
    for line in sys.stdin:
        layer, tiling, _, time, _, *values = line.split(",")
        if values:
            precision, terms = layer.split()[1], np.zeros((len(KERNELS), TERMS))
            terms[KERNELS.index(tiling.split()[0])] = [float(value) for value in values]
            number = numbers[precision].setdefault(layer, len(numbers[precision]))
            measured[precision].append((terms.ravel(), float(time), number))
    weights = [fit(*map(np.array, zip(*measured[precision], strict=True))) for precision in PRECISIONS]
    print(HEADER)
    for index, kernel in enumerate(KERNELS):
        rows = ("{" + ", ".join(f"{weight:.2e}F" for weight in each[index]) + "}," for each in weights)
        print(f"constexpr CostTerms k{kernel.title()}Weights[] = {{", *rows, "};\n", sep="\n")
    print("}  // namespace oarlock::cuda")


if __name__ == "__main__":
    main()
