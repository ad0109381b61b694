"""Times Oarlock on Caffe and TensorFlow files, in turns with OpenCV 4, TensorFlow and the same network as ONNX."""

import argparse
import dataclasses
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import oarlock

from bench import exports, report
from bench.frameworks import caffe_files, originals, twins
from bench.models import DENSE, DETECTION, MOBILE, RECURRENT, TINY, MissingModel, trained
from bench.runtimes import OURS, TOLERANCE, Run, judge
from bench.turns import keep_to_cores, medians_in_turns

TWIN = "oarlock, as ONNX"
# Each runtime's loader, which takes the number of threads. The first is the format's own, and is the standard.
Loaders = dict[str, Callable[[int], Run]]


def ours(graph: Path, weights: Path | None, threads: int, **options: Any) -> Run:
    model = oarlock.Model(graph, weights, threads=threads, **options)
    name = model.inputs[0].name
    return lambda inputs: list(model.run({name: next(iter(inputs.values()))}).values())


def caffe(path: str, *outputs: str, has_twin: bool = False) -> Loaders:
    graph = trained(f"caffe/{path}.prototxt")
    weights, loaders = next(graph.parent.glob("*.caffemodel"), None), {}

    def make(folder: Path) -> None:
        seeded = caffe_files.seeded_weights(graph)
        (folder / "seeded.caffemodel").write_bytes(caffe_files.caffemodel(seeded))
        if has_twin:
            twins.from_caffe(graph, seeded, folder / "model.onnx")

    if weights is None:
        weights = exports.cached(f"caffe-{graph.parent.name}", make) / "seeded.caffemodel"
    if has_twin:
        loaders[TWIN] = partial(ours, weights.with_name("model.onnx"), None)
    return {
        "opencv": partial(originals.load_opencv, graph, weights, outputs),
        OURS: partial(ours, graph, weights, outputs=outputs),
        **loaders,
    }


def frozen(path: str, source: str, result: str) -> Loaders:
    graph = trained(f"tensorflow/{path}.pb")
    return {
        "tensorflow": partial(originals.load_tensorflow, graph, [source], [result]),
        OURS: partial(ours, graph, None, inputs=[source], outputs=[result]),
    }


def keras(name: str) -> Loaders:
    def make(folder: Path) -> None:
        model = originals.keras_lstm() if name == "LSTM" else originals.keras_application(name)
        originals.export_keras(model, folder)
        if name == "LSTM":
            twins.from_keras_lstm(model, folder / "model.onnx")
        else:
            twins.from_tensorflow(folder / "frozen.pb", "x", "Identity", folder / "model.onnx")

    folder = exports.cached(f"keras-{name}", make)
    return {
        "tensorflow": partial(originals.load_tensorflow, folder / "frozen.pb", ["x"], ["Identity"]),
        OURS: partial(ours, folder / "saved", None),
        TWIN: partial(ours, folder / "model.onnx", None),
        "opencv": partial(originals.load_opencv, folder / "frozen.pb", None, []),
    }


# The group, the input's name and shape, and the loaders.
MODELS: dict[str, tuple[str, str, tuple[int, ...], Callable[[], Loaders]]] = {
    "caffe_mobilenet_v1": (
        MOBILE,
        "data",
        (1, 3, 224, 224),
        partial(caffe, "mobilenet_v1/mobilenet_deploy", "prob", has_twin=True),
    ),
    "caffe_mobilenet_v2": (
        MOBILE,
        "data",
        (1, 3, 224, 224),
        partial(caffe, "mobilenet_v2/mobilenet_v2_deploy", "prob", has_twin=True),
    ),
    "keras_mobilenet_v2": (MOBILE, "x", (1, 224, 224, 3), partial(keras, "MobileNetV2")),
    "keras_efficientnet_b0": (MOBILE, "x", (1, 224, 224, 3), partial(keras, "EfficientNetB0")),
    "mobilenet_ssd": (
        DETECTION,
        "data",
        (1, 3, 300, 300),
        partial(caffe, "mobilenet_ssd/deploy", "mbox_loc", "mbox_conf_flatten"),
    ),
    "wechat_qr": (
        DETECTION,
        "data",
        (1, 1, 384, 384),
        partial(caffe, "wechat_qr_detect/detect", "mbox_loc", "mbox_conf_flatten"),
    ),
    "ultraface": (DETECTION, "input", (1, 3, 240, 320), partial(caffe, "ultraface_slim/slim-320", "boxes", "scores")),
    "googlenet": (DENSE, "data", (1, 3, 224, 224), partial(caffe, "googlenet/deploy", "prob")),
    "keras_resnet50": (DENSE, "x", (1, 224, 224, 3), partial(keras, "ResNet50")),
    "espcn": (
        DENSE,
        "IteratorGetNext",
        (1, 240, 320, 1),
        partial(frozen, "espcn/ESPCN_x2", "IteratorGetNext", "NCHW_output"),
    ),
    "keras_lstm": (RECURRENT, "x", (1, 100, 64), partial(keras, "LSTM")),
    "lenet": (TINY, "data", (1, 1, 28, 28), partial(caffe, "lenet_mnist/lenet", "prob")),
    "keywords": (TINY, "Mfcc", (1, 49, 10), partial(frozen, "kws_ds_cnn_s/DS_CNN_S", "Mfcc", "labels_softmax")),
}


def measure(name: str, threads: int, seconds: float) -> dict[str, report.Figures]:
    _, source, shape, loaders = MODELS[name]
    inputs = {source: np.random.default_rng(0).random(shape, np.float32)}
    runs, expected = {}, None
    results: dict[str, report.Figures] = {}
    for runtime, load in loaders().items():
        try:
            run = load(threads)
            outputs = [output.ravel().copy() for output in run(inputs)]
        except Exception as failure:  # Each runtime has exceptions of its own.
            if expected is None:
                raise
            results[runtime] = {"failure": str(failure)}
            continue
        expected = expected or outputs
        results[runtime] = judge(outputs, expected, TOLERANCE)
        if "failure" not in results[runtime]:
            runs[runtime] = run
    for runtime, median in medians_in_turns(runs, inputs, seconds, threads).items():
        results[runtime]["latency_ms"] = median
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --frameworks", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", choices=list(MODELS), help=f"any of: {', '.join(MODELS)}")
    parser.add_argument("--threads", type=int, default=1, choices=range(1, len(os.sched_getaffinity(0)) + 1))
    parser.add_argument("--seconds", type=float, default=3, help="time to spend timing each model (default: 3)")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    keep_to_cores(args.threads)
    rows = []
    for name in args.models or MODELS:
        try:
            rows.append(report.Row(name, MODELS[name][0], measure(name, args.threads, args.seconds), None))
        except MissingModel as reason:
            print(f"skipped {name}: {reason}", file=sys.stderr)
    if args.json:
        print(json.dumps([dataclasses.asdict(row) for row in rows], indent=2))
    else:
        for others in (["opencv", "tensorflow"], [TWIN]):
            names = [OURS, *others]
            part = [
                dataclasses.replace(row, runtimes={key: row.runtimes.get(key, {}) for key in names})
                for row in rows
                if set(others) & set(row.runtimes)
            ]
            print(report.table(part, names, "latency_ms"), end="\n\n")
        print(*report.failures(rows), sep="\n")
    return int(not rows or any("failure" in row.runtimes[OURS] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
