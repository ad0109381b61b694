"""Times libpaddle_inference_c beside Oarlock's own C API and Paddle Inference, on one thread."""

import oarlock

from bench import models, native
from bench.runtimes import OURS, TOLERANCE, Settings, load_original, load_paddle, relative_error
from bench.turns import keep_to_cores, medians_in_turns

# Each model, its input's shape, and the runs that one timing holds.
CASES = [
    ("paddle/fit_a_line/__model__", (1, 13), native.REPEATS),
    ("paddle/ch_ppocr_mobile_v2.0_cls/inference.pdmodel", (1, 3, 48, 192), 1),
    ("paddle/en_number_mobile_v2.0_rec/inference.pdmodel", (6, 3, 32, 448), 1),
    ("paddle/ch_PP-OCRv3_det/inference.pdmodel", (1, 3, 960, 1280), 1),
]
SECONDS = 4


def row(path: str, shape: tuple[int, ...], repeats: int) -> str:
    graph, inputs = models.trained(path), {"x": models.noise(*shape)}
    [expected] = load_original(graph)(inputs)
    outputs = {oarlock.Model(graph).outputs[0].name: expected}
    runs = {name: native.load(name, graph, inputs, outputs, repeats) for name in (OURS, native.DROP_IN)}
    if max(relative_error(run(inputs)[0], expected) for run in runs.values()) > TOLERANCE:
        raise RuntimeError(f"{path} gave a wrong result")
    # Paddle is called from Python, which would swamp a run that has to be repeated to be timed.
    if repeats == 1:
        runs["paddle"] = load_paddle(graph, Settings())
    times = medians_in_turns(runs, inputs, SECONDS, 1).values()
    title = f"{graph.parent.name} {'x'.join(map(str, shape))}"
    return f"{title:<44}" + "".join(f"{1e3 * time / repeats:>12.2f}" for time in times)


def report() -> str:
    keep_to_cores(1)
    heading = f"{'One run, median us':<44}{'C API':>12}{'PD_*':>12}{'Paddle':>12}"
    return "\n".join([heading, *(row(*case) for case in CASES)])
