"""What an input shape costs the first time that it is seen, as when OCR is fed pictures of every size."""

import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from bench.case import file_for
from bench.models import MODELS, images
from bench.runtimes import OURS, RUNTIMES, Settings

REPEATS = 2
SIZES = {
    "ppocr_det": [(height, width) for height in range(256, 641, 96) for width in range(224, 705, 96)],
    "ppocr_rec": [(32, width) for width in range(160, 481, 4)],
}


def report() -> str:
    lines = []
    for model, sizes in SIZES.items():
        lines += [f"{model} over {len(sizes)} shapes on one thread", f"{'median ms':12}{'repeated':>10}{'new':>10}"]
        for name in (OURS, "onnxruntime", "openvino"):
            # Each runtime is compared with itself, in a process whose heap no other has fragmented.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                repeated, extra = process.submit(measure, model, name).result()
            lines.append(f"{name:12}{repeated:10.2f}{extra / repeated:+10.1%}")
    return "\n".join(lines)


def measure(model: str, runtime: str) -> tuple[float, float]:
    """The milliseconds of a repeated shape, and those that a new one adds."""
    height, width = max(SIZES[model])
    # Memory has grown to its full size in any process that has served for a while.
    largest = images("x", height, width + 32, batch=1)
    file = file_for(runtime, MODELS[model], largest)
    assert file
    run = RUNTIMES[runtime].load(file, Settings())
    repeated, extra = [], []
    for size in SIZES[model]:
        inputs = images("x", *size, batch=1)
        times = []
        for _ in range(1 + REPEATS):
            run(largest)  # So that every timed run finds the caches in the same state.
            start = time.perf_counter()
            run(inputs)
            times.append(1e3 * (time.perf_counter() - start))
        repeated.append(statistics.median(times[1:]))
        extra.append(times[0] - repeated[-1])
    return statistics.median(repeated), statistics.median(extra)
