"""Times Oarlock and its rivals in turns, in fp32, after checking their outputs against the model's own runtime.

Each is called through its Python package, except on the tiny network, which is called from C. Trained models come
from the folder that OARLOCK_MODELS names.
"""

import argparse
import dataclasses
import importlib
import json
import os
import re
import sys
from pathlib import Path

import oarlock

from bench import case, chart, cold, latency, native, report
from bench.models import HELD_BACK, MODELS, TINY, VARIED, MissingModel, Model
from bench.runtimes import OURS, REDUCED_TOLERANCES, RUNTIMES


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"any of: {', '.join(MODELS)}")
    parser.add_argument("--all", action="store_true", help="include the models that need large downloads")
    parser.add_argument("--held-back", action="store_true", help="time the models and shapes that are not tuned on")
    parser.add_argument("--varied", action="store_true", help="time other architectures, exported from PyTorch")
    parser.add_argument(
        "--new-shapes",
        dest="part",
        action="store_const",
        const="new_shapes",
        help="instead, time unseen against repeated shapes",
    )
    parser.add_argument("--isa", choices=["avx2"], help="cap the instruction set; leaves out rivals that have no cap")
    parser.add_argument(
        "--precision",
        choices=["fp32", *REDUCED_TOLERANCES],
        default="fp32",
        help="ours; rivals stay in fp32, except OpenVINO in bf16",
    )
    parser.add_argument(
        "--accuracy",
        dest="part",
        action="store_const",
        const="accuracy",
        help="instead, compare the answers of each precision with those of fp32",
    )
    parser.add_argument("--threads", type=positive, default=1)
    parser.add_argument("--batch", type=positive, default=1)
    parser.add_argument("--seconds", type=float, default=3, help="time to spend timing each model (default: 3)")
    parser.add_argument("--without", nargs="+", default=[], choices=list(RUNTIMES)[1:], help="rivals to leave out")
    parser.add_argument("--no-cold", action="store_true", help="leave out load time and peak memory")
    parser.add_argument("--files", action="store_true", help="only make the model files, and print where they are")
    for part, about in (
        ("bindings", "each feature through each interface"),
        ("command-line", "each command from start to exit"),
        ("paddle-inference", "the PD_* calls beside the C API and Paddle Inference"),
        ("ocr", "reading pages beside RapidOCR"),
        ("growth", "loading and planning at 1,000 to 100,000 nodes"),
        ("operators", "single operators beside ONNX Runtime"),
        ("pictures", "preprocessing beside OpenCV"),
    ):
        parser.add_argument(f"--{part}", dest="part", action="store_const", const=part, help=f"instead, time {about}")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="also draw the ratios")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if unknown := [name for name in args.models if name not in MODELS]:
        parser.error(f"unknown models {unknown}; choose from {', '.join(MODELS)}")
    if args.threads > len(os.sched_getaffinity(0)):
        parser.error("there are fewer cores than threads")
    apart = (HELD_BACK, *VARIED)
    groups = {model.group for model in MODELS.values()}.difference(apart)
    groups = set(VARIED) if args.varied else {HELD_BACK} if args.held_back else groups
    chosen = (model for model in MODELS.values() if model.group in groups)
    args.models = args.models or [model.name for model in chosen if args.all or args.varied or not model.on_request]
    return args


def choose_runtimes(args: argparse.Namespace) -> list[str]:
    chosen = {name: runtime for name, runtime in RUNTIMES.items() if name not in args.without}
    if not args.isa:
        return list(chosen)
    os.environ.update({runtime.isa_variable: args.isa for runtime in chosen.values() if runtime.isa_variable})
    return [name for name, runtime in chosen.items() if runtime.isa_variable]


def count_gflop(prepared: case.Case) -> float:
    model = oarlock.Model(prepared.files[OURS], threads=1)
    return sum(step.flops for step in model.profile(prepared.inputs)) / 1e9


def measure(model: Model, runtimes: list[str], peak_gflops: float, args: argparse.Namespace) -> report.Row:
    prepared = case.prepare(model, runtimes, args.batch, args.threads, args.precision)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[-args.threads :])
    results = latency.measure(prepared, args.seconds, through_c=model.group == TINY)
    working = [name for name, figures in results.items() if "failure" not in figures]
    if not args.no_cold:
        for name, figures in cold.measure(prepared, working).items():
            results[name].update(figures)
    os.sched_setaffinity(0, cores)
    share = None
    if OURS in working:
        share = 1e3 * count_gflop(prepared) / results[OURS]["latency_ms"] / (peak_gflops * args.threads)
    return report.Row(model.name, model.group, results, share)


def main() -> int:
    args = parse_arguments()
    runtimes = choose_runtimes(args)
    if args.part:
        print(importlib.import_module(f"bench.{args.part.replace('-', '_')}").report())
        return 0
    peak_gflops = native.peak_gflops(args.isa)
    rows = []
    for model in (MODELS[name] for name in args.models):
        try:
            if args.files:
                print(model.name, *dict.fromkeys(case.prepare(model, runtimes, 1, 1).files.values()))
            elif args.batch > 1 and not model.has_free_batch:
                print(f"skipped {model.name}: its file fixes the batch size", file=sys.stderr)
            else:
                print(f"timing {model.name}", file=sys.stderr, flush=True)
                rows.append(measure(model, runtimes, peak_gflops, args))
        except MissingModel as reason:
            print(f"skipped {model.name}: {reason}", file=sys.stderr)
    if not rows:
        return 0 if args.files else 1

    setup = {
        "processor": next(iter(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())), "unknown"),
        "instruction set": args.isa or "best",
        "peak GFLOP/s of one core": round(peak_gflops),
        "precision": args.precision,
        "threads": args.threads,
        "batch": args.batch,
        **{name: importlib.import_module(name).__version__ for name in runtimes},
    }
    if args.chart:
        args.chart.write_text(chart.draw(rows), encoding="utf-8")
    measures = ["latency_ms"] if args.no_cold else list(report.MEASURES)
    if args.json:
        models = [{**dataclasses.asdict(row), "ratios": {key: row.ratio(key) for key in measures}} for row in rows]
        print(json.dumps({**setup, "models": models}, indent=2))
    else:
        print(", ".join(f"{key}: {value}" for key, value in setup.items()))
        print("", *(report.table(rows, runtimes, key) + "\n" for key in measures), *report.failures(rows), sep="\n")
    return int(any("failure" in row.runtimes[OURS] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
