"""What an input shape costs the first time that it is seen, as when OCR is fed pictures of every size."""

import statistics
import time
from operator import sub

from bench.case import file_for
from bench.models import MODELS, Model, images
from bench.runtimes import OURS, RUNTIMES, Settings

REPEATS = 2
SIZES = {
    "ppocr_det": [(height, width) for height in range(256, 641, 96) for width in range(224, 705, 96)],
    "ppocr_rec": [(32, width) for width in range(160, 481, 4)],
}


def report() -> str:
    return "\n\n".join(report_on(MODELS[name], sizes) for name, sizes in SIZES.items())


def report_on(model: Model, sizes: list[tuple[int, int]]) -> str:
    # Memory has grown to its full size in any process that has served for a while.
    largest = images("x", max(sizes)[0], max(sizes)[1] + 32, batch=1)
    files = {name: file_for(name, model, largest) for name in (OURS, "onnxruntime", "openvino")}
    runs = {name: RUNTIMES[name].load(file, Settings()) for name, file in files.items() if file}
    first: dict[str, list[float]] = {name: [] for name in runs}
    later: dict[str, list[float]] = {name: [] for name in runs}
    # One runtime at a time: each is compared with itself, and would otherwise tidy the heap that another has churned.
    for name, run in runs.items():
        for size in sizes:
            inputs = images("x", *size, batch=1)
            times = []
            for _ in range(1 + REPEATS):
                run(largest)  # So that every timed run finds the caches in the same state.
                start = time.perf_counter()
                run(inputs)
                times.append(1e3 * (time.perf_counter() - start))
            first[name].append(times[0])
            later[name].append(statistics.median(times[1:]))
    # Medians, since one interruption of the process would outweigh the whole difference.
    repeated = {name: statistics.median(later[name]) for name in runs}
    new = {name: repeated[name] + statistics.median(map(sub, first[name], later[name])) for name in runs}
    lines = [f"{name:12}{new[name]:8.2f}{repeated[name]:10.2f}{new[name] / repeated[name] - 1:+8.1%}" for name in runs]
    heading = f"{model.name} over {len(sizes)} shapes on one thread, median ms"
    return "\n".join([heading, f"{'':12}{'new':>8}{'repeated':>10}{'extra':>8}", *lines])
