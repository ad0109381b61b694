"""Times Oarlock against torch.compile in a CUDA graph, at the same precision, with inputs and outputs on the GPU.

    python -m bench.cuda.compare [--no-rival] [--profile] [MODEL:BATCH:PRECISION ...]

Each case has a process of its own, so all compile at once. They are then timed one after another, with the two
contenders taking turns. A time is the median wall time of one call from Python, waited for.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import oarlock
import torch

from bench.cuda import models

SETTINGS = ("1:fp16", "32:fp16", "1:fp32", "1:tf32")
Call = Callable[[], object]


def median_ms(calls: dict[str, Call]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(8):
        for name, call in calls.items():
            for index in range(30):
                start = time.perf_counter()
                call()
                if index >= 5:
                    times[name].append(time.perf_counter() - start)
    return {name: 1e3 * statistics.median(values) for name, values in times.items()}


def compile_rival(network: torch.nn.Module, x: torch.Tensor, precision: str) -> Call:
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision != "fp32"
    dtype = torch.float16 if precision == "fp16" else torch.float32
    network = network.to(dtype=dtype)
    if x.is_floating_point():
        # PyTorch is handed the layout and type that suit it. Oarlock converts from float32 NCHW in every call.
        network = network.to(memory_format=torch.channels_last)
        x = x.to(dtype=dtype, memory_format=torch.channels_last)
    compiled = torch.compile(network, options={"freezing": True})
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            compiled(x)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        compiled(x)

    def replay(keep_alive: object = (compiled, x)) -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay


@torch.no_grad()  # type: ignore[untyped-decorator]
def run_case(case: str, folder: Path, args: argparse.Namespace, ready: Any, turn: Any) -> str:
    try:
        name, batch, precision = case.split(":")
        torch.set_num_threads(2)
        network, x = models.build(name).cuda(), models.example(name, int(batch)).cuda()
        expected = network.double()(x.double() if x.is_floating_point() else x)
        model = oarlock.Model(folder / f"{name}.onnx", device="cuda", precision=precision, threads=1)
        y = torch.from_dlpack(model.run({"x": x})["y"])
        inputs, out = {"x": oarlock.DeviceArray(x)}, {"y": oarlock.DeviceArray(y)}
        calls: dict[str, Call] = {"bound": lambda: model.run(inputs, out=out), "dlpack": lambda: model.run({"x": x})}
        if not args.no_rival:
            calls["torch"] = compile_rival(network.float(), x, precision)
    except BaseException:
        ready.abort()
        raise
    ready.wait()
    with turn:
        y.zero_()
        times = median_ms(calls)
        error = float((y - expected).abs().max() / expected.abs().max())
        steps = model.profile(inputs) if args.profile else []
    row = f"{case:22} error {error:.1e}  oarlock {times['bound']:.3f} ms (from a torch tensor {times['dlpack']:.3f})"
    if not args.no_rival:
        rival = times["torch"]
        row += f"  torch {rival:.3f} ms  {rival / times['bound']:.2f}x ({rival / times['dlpack']:.2f}x)"
    return "\n".join([row, *(f"    {1e6 * s.seconds:7.2f} us  {s.backend} {s.op} {s.shapes}" for s in steps)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=[f"{name}:{setting}" for setting in SETTINGS for name in models.NAMES]
    )
    parser.add_argument("--no-rival", action="store_true")
    parser.add_argument("--profile", action="store_true", help="list what each step costs")
    args = parser.parse_args()
    folder = Path(tempfile.gettempdir()) / "oarlock-bench"
    folder.mkdir(exist_ok=True)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(args.cases), context) as pool, context.Manager() as manager:
        paths = {name: folder / f"{name}.onnx" for name in {case.split(":")[0] for case in args.cases}}
        for export in [pool.submit(models.export, name, path) for name, path in paths.items() if not path.exists()]:
            export.result()
        ready, turn = manager.Barrier(len(args.cases)), manager.Lock()
        runs = [pool.submit(run_case, case, folder, args, ready, turn) for case in args.cases]
        rows = [repr(run.exception()) if run.exception() else run.result() for run in runs]
    print(torch.cuda.get_device_name(), "torch", torch.__version__, *rows, sep="\n")
    raise SystemExit(any(run.exception() for run in runs))


if __name__ == "__main__":
    main()
