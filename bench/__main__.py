"""Times Oarlock and its rivals in turns, in fp32, through their Python packages, after checking their outputs."""

import argparse
import dataclasses
import importlib
import json
import os
import re
import sys
from pathlib import Path

from bench import case, cold, latency, report
from bench.models import MODELS, MissingModel, Model
from bench.runtimes import OURS, RUNTIMES


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"any of: {', '.join(MODELS)}")
    parser.add_argument("--all", action="store_true", help="include the models that need large downloads")
    parser.add_argument("--threads", type=positive, default=1)
    parser.add_argument("--batch", type=positive, default=1)
    parser.add_argument("--seconds", type=float, default=3, help="time to spend timing each model (default: 3)")
    parser.add_argument("--without", nargs="+", default=[], choices=["openvino", "paddle"], help="rivals to leave out")
    parser.add_argument("--no-cold", action="store_true", help="leave out load time and peak memory")
    parser.add_argument("--files", action="store_true", help="only make the model files, and print where they are")
    for part, about in (("bindings", "what each language adds to a run"), ("pictures", "preprocessing beside OpenCV")):
        parser.add_argument(f"--{part}", dest="part", action="store_const", const=part, help=f"instead, time {about}")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if unknown := [name for name in args.models if name not in MODELS]:
        parser.error(f"unknown models {unknown}; choose from {', '.join(MODELS)}")
    if args.threads > len(os.sched_getaffinity(0)):
        parser.error("there are fewer cores than threads")
    args.models = args.models or [name for name, model in MODELS.items() if args.all or not model.on_request]
    return args


def measure(model: Model, runtimes: list[str], args: argparse.Namespace) -> report.Row:
    prepared = case.prepare(model, runtimes, args.batch, args.threads)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[-args.threads :])
    results = latency.measure(prepared, args.seconds)
    if not args.no_cold:
        working = [name for name, figures in results.items() if "failure" not in figures]
        for name, figures in cold.measure(prepared, working).items():
            results[name].update(figures)
    os.sched_setaffinity(0, cores)
    return report.Row(model.name, model.group, results)


def main() -> int:
    args = parse_arguments()
    if args.part:
        print(importlib.import_module(f"bench.{args.part}").report())
        return 0
    runtimes = [name for name in RUNTIMES if name not in args.without]
    rows = []
    for model in (MODELS[name] for name in args.models):
        try:
            if args.files:
                print(model.name, *dict.fromkeys([model.graph(), model.onnx()]))
            elif args.batch > 1 and not model.has_free_batch:
                print(f"skipped {model.name}: its file fixes the batch size", file=sys.stderr)
            else:
                print(f"timing {model.name}", file=sys.stderr, flush=True)
                rows.append(measure(model, runtimes, args))
        except MissingModel as reason:
            print(f"skipped {model.name}: {reason}", file=sys.stderr)
    if not rows:
        return 0 if args.files else 1

    setup = {
        "processor": next(iter(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())), "unknown"),
        "threads": args.threads,
        "batch": args.batch,
        **{name: sys.modules[name].__version__ for name in runtimes if name in sys.modules},
    }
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
