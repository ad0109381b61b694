"""Whether the time to load a graph, and to plan and run it once, stays in proportion to its size."""

import time

import numpy as np
import oarlock

from bench.plain_graphs import FORMATS, FORMS, SHAPE

SIZES = (1_000, 10_000, 100_000)


def seconds_for(file: bytes) -> tuple[float, float]:
    """Of the processor: to load, and for the first run."""
    start = time.process_time()
    model = oarlock.Model(file, threads=1)
    loaded = time.process_time()
    x = np.ones((1, 8) if model.format == "legacy Paddle" else SHAPE, np.float32)
    inputs = {info.name: x for info in model.inputs}
    ready = time.process_time()
    model.run(inputs)
    return loaded - start, time.process_time() - ready


def report() -> str:
    sizes = "".join(f"{size:9,}" for size in SIZES)
    lines = [
        "Microseconds of one core for each node",
        f"{'':26}{'load':>27}{'first run':>29}",
        f"{'':26}{sizes}  {sizes}",
    ]
    for write in FORMATS:
        for form in FORMS:
            columns = []
            for size in SIZES:
                file = write(form(size))
                tries = [seconds_for(file) for _ in range(1 if size == SIZES[-1] else 3)]
                columns.append(1e6 * np.min(tries, axis=0) / size)
            load, run = ("".join(f"{each:9.1f}" for each in row) for row in np.transpose(columns))
            lines.append(f"{write.__name__:13}{form.__name__:13}{load}  {run}")
    return "\n".join(lines)
