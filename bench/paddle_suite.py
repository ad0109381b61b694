"""Times Paddle models beside Paddle Inference, at whichever of its CPU settings is fastest for each.

Under PaddlePaddle 2 it takes only the graphs that version 3 cannot run.
"""

import argparse
import math
import sqlite3  # noqa: F401 - Python's newer libstdc++ has to be loaded before PaddlePaddle 2 brings in the system's.
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import oarlock
import paddle

from bench import exports, models, report
from bench.exports import graph_only, paddle_networks
from bench.models import MODELS, Arrays, MissingModel, noise
from bench.runtimes import (
    OURS,
    REDUCED_TOLERANCES,
    TOLERANCE,
    Run,
    Settings,
    judge,
    load_oarlock,
    load_original,
    load_paddle,
)
from bench.turns import keep_to_cores, medians_in_turns
from tools.dev.environment import PADDLE2_PYTHON

IS_PADDLE_3 = not paddle.__version__.startswith("2.")
TRAINED = ["ppocr_det", "ppocr_cls", "ppocr_rec", "blazeface", "mtcnn_pnet", "face_mask", "lac"]
DETECTORS = ("blazeface", "faster_rcnn", "ssd", "yolo")
# One of each family of paddle.vision. The others differ from these in depth or width.
FAMILIES = [
    *["alexnet", "densenet121", "googlenet", "inception_v3", "mobilenet_v1", "mobilenet_v2", "mobilenet_v3_small"],
    *["resnet18", "resnet50", "resnext50_32x4d", "shufflenet_v2_swish", "shufflenet_v2_x0_25", "squeezenet1_0"],
    *["vgg11", "wide_resnet50_2"],
]


def _with_new_ir(config: Any) -> None:
    config.enable_new_ir()
    config.enable_new_executor()


# Each starts from oneDNN and all of Paddle's graph passes.
PADDLE_SETTINGS: dict[str, Callable[[Any], None]] = {
    "oneDNN": lambda config: None,
    "oneDNN, new IR": _with_new_ir,
    "oneDNN int8": lambda config: config.enable_mkldnn_int8(),
    "no oneDNN": lambda config: config.disable_mkldnn(),
}


@dataclass(frozen=True)
class Entry:
    name: str
    group: str
    graph: Callable[[], Path]  # Makes the file if need be.
    inputs: Callable[[], Arrays]


def _graph_only(name: str, size: tuple[int, int]) -> Entry:
    def graph() -> Path:
        return exports.cached(f"{name}-with-weights", partial(graph_only.write, name)) / name

    def inputs() -> Arrays:
        return graph_only.inputs([port.name for port in oarlock.Model(graph(), device="reference").inputs], *size)

    return Entry(name, "graphs on generated weights", graph, inputs)


def _in_both_forms(name: str, shape: tuple[int, ...]) -> Iterator[Entry]:
    def graph(suffix: str) -> Path:
        in_version_2 = partial(exports.run_exporter, "paddle_networks", name, python=PADDLE2_PYTHON)
        make = partial(paddle_networks.save, name) if suffix == ".json" else in_version_2
        return exports.cached(name + suffix, make) / f"model{suffix}"

    for suffix in [".pdmodel", ".json"]:
        yield Entry(name + suffix, f"exports as {suffix}", partial(graph, suffix), lambda: {"x": noise(*shape)})


def entries(architectures: list[str]) -> Iterator[Entry]:
    if not IS_PADDLE_3:
        yield from (_graph_only(name, size) for name, (size, _) in graph_only.FLUID_GRAPHS.items())
        return
    yield from (Entry(name, "trained", MODELS[name].graph, partial(MODELS[name].inputs, 1)) for name in TRAINED)
    yield Entry(
        "fit_a_line", "trained", partial(models.trained, "paddle/fit_a_line/__model__"), lambda: {"x": noise(1, 13)}
    )
    yield from (_graph_only(name, size) for name, (size, _) in graph_only.GRAPHS.items())
    for name in architectures:
        yield from _in_both_forms(name, (1, 3, 224, 224))
    for name, (_, _, shape) in paddle_networks.OTHERS.items():
        yield from _in_both_forms(name, shape)


def _settings_for(graph: Path, without: list[str]) -> list[str]:
    applies = {
        "oneDNN, new IR": IS_PADDLE_3 and graph.suffix != ".json",  # JSON has no other.
        "oneDNN int8": graph.name == graph_only.QUANTISED,
    }
    return [name for name in PADDLE_SETTINGS if applies.get(name, True) and name not in without]


def measure(entry: Entry, seconds: float, threads: int, without: list[str]) -> report.Row:
    graph, inputs, settings = entry.graph(), entry.inputs(), Settings(threads)
    expected = load_original(graph)(inputs)
    loaders: dict[str, Callable[[Path, Settings], Run]] = {OURS: load_oarlock}
    loaders |= {name: partial(load_paddle, adjust=PADDLE_SETTINGS[name]) for name in _settings_for(graph, without)}
    results: dict[str, report.Figures] = {}
    runs: dict[str, Run] = {}
    own_tolerance = REDUCED_TOLERANCES["int8"] if entry.name == graph_only.QUANTISED else TOLERANCE
    for name, load in loaders.items():
        # A setting of Paddle's is timed whatever it computes: leaving it out could only flatter us.
        tolerance = own_tolerance if name == OURS else math.inf
        try:
            run = load(graph, settings)
            results[name] = judge(run(inputs), expected, tolerance, entry.name.startswith(DETECTORS))
        except Exception as failure:  # Paddle has exceptions of many kinds.
            results[name] = {"failure": str(failure)}
        if "failure" in results[name]:
            continue
        start = time.perf_counter()
        run(inputs)
        results[name]["latency_ms"], runs[name] = 1e3 * (time.perf_counter() - start), run

    # A setting that is far behind another, or takes seconds, keeps the time of that one run.
    best = min((results[name]["latency_ms"] for name in runs if name != OURS), default=0)
    limit = min(1.5 * best + 10, 3000)
    close = {name: run for name, run in runs.items() if name == OURS or results[name]["latency_ms"] < limit}
    for name, median in medians_in_turns(close, inputs, seconds, threads).items():
        results[name]["latency_ms"] = median
    return report.Row(entry.name, entry.group, results, None)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --paddle", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help="only those whose names start like this")
    parser.add_argument("--all", action="store_true", help="every paddle.vision architecture, not one of each family")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=2, help="time to spend timing each model (default: 2)")
    parser.add_argument("--without", nargs="+", default=[], choices=PADDLE_SETTINGS, help="settings to leave out")
    parser.add_argument("--files", action="store_true", help="only make the model files, and print where they are")
    args = parser.parse_args()
    keep_to_cores(args.threads)
    rows = []
    for entry in entries(paddle_networks.ARCHITECTURES if args.all else FAMILIES):
        if args.models and not entry.name.startswith(tuple(args.models)):
            continue
        try:
            if args.files:
                print(entry.name, entry.graph())
            else:
                rows.append(measure(entry, args.seconds, args.threads, args.without))
                print(f"timed {entry.name}: {rows[-1].ratio('latency_ms') or 0:.2f}x", file=sys.stderr, flush=True)
        except MissingModel as reason:
            print(f"skipped {entry.name}: {reason}", file=sys.stderr)
    if rows:
        columns = [name for name in [OURS, *PADDLE_SETTINGS] if any(name in row.runtimes for row in rows)]
        print(f"Paddle Inference {paddle.__version__}, threads: {args.threads}")
        print(report.table(rows, columns, "latency_ms"), *report.failures(rows), sep="\n")
    return int(any("failure" in row.runtimes[OURS] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
