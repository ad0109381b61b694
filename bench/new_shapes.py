"""What an input shape costs the first time that it is seen, as when OCR is fed pictures of every size."""

import statistics
import time

from bench.case import file_for
from bench.models import MODELS, images
from bench.runtimes import OURS, RUNTIMES, Settings

REPEATS = 3
SIZES = [(height, width) for height in range(256, 641, 96) for width in range(224, 705, 96)]
# Memory has grown to its full size in any process that has served for a while.
LARGEST = (736, 736)


def report() -> str:
    model = MODELS["ppocr_det"]
    inputs = images("x", *LARGEST, batch=1)
    files = {name: file_for(name, model, inputs) for name in (OURS, "onnxruntime", "openvino")}
    runs = {name: RUNTIMES[name].load(file, Settings()) for name, file in files.items() if file}
    for run in runs.values():
        run(inputs)
    new, repeated = dict.fromkeys(runs, 0.0), dict.fromkeys(runs, 0.0)
    for size in SIZES:
        inputs = images("x", *size, batch=1)
        for name, run in runs.items():
            times = []
            for _ in range(1 + REPEATS):
                start = time.perf_counter()
                run(inputs)
                times.append(1e3 * (time.perf_counter() - start) / len(SIZES))
            new[name] += times[0]
            repeated[name] += statistics.median(times[1:])
    lines = [f"{name:12}{new[name]:8.2f}{repeated[name]:10.2f}{new[name] / repeated[name] - 1:+8.1%}" for name in runs]
    heading = f"{model.name} over {len(SIZES)} shapes on one thread, mean ms"
    return "\n".join([heading, f"{'':12}{'new':>8}{'repeated':>10}{'extra':>8}", *lines])
