"""See caller.c."""

import sys
from time import perf_counter_ns

import numpy as np
import oarlock


def main(path: str, width: int, runs: int) -> None:
    model = oarlock.Model(path, threads=1)
    inputs = {"x": np.full((1, width), 0, np.float32)}
    kept = model.run(inputs)
    for _line in sys.stdin:
        start = perf_counter_ns()
        for _ in range(runs):
            model.run(inputs, out=kept)
        middle = perf_counter_ns()
        for _ in range(runs):
            model.run(inputs)
        print((middle - start) // runs, (perf_counter_ns() - middle) // runs, flush=True)


main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
