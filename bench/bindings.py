"""What each language adds to a run over plain C. The callers stay alive and take turns, on one core."""

import os
import shutil
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import oarlock
import onnx
from onnx import helper, numpy_helper

from tools.dev import dotnet, java
from tools.dev.paths import BUILD
from tools.dev.process import call

CALLERS = Path(__file__).with_name("callers")
WORK = BUILD / "bench-bindings"
ROUNDS = 60
LARGE = 1 << 20

Command = list[str | Path]


def save(name: str, nodes: list[onnx.NodeProto], width: int, weights: dict[str, np.ndarray]) -> Path:
    x, y = (helper.make_tensor_value_info(*port) for port in (("x", 1, [1, width]), (nodes[-1].output[0], 1, None)))
    initializers = [numpy_helper.from_array(value, key) for key, value in weights.items()]
    graph = helper.make_graph(nodes, name, [x], [y], initializers)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), WORK / f"{name}.onnx")
    return WORK / f"{name}.onnx"


def perceptron() -> Path:
    random, nodes, value = np.random.default_rng(0), [], "x"
    weights: dict[str, np.ndarray] = {}
    for i, shape in enumerate([(32, 64), (64, 64), (64, 10)]):
        weights |= {f"w{i}": random.random(shape, np.float32), f"b{i}": random.random(shape[1], np.float32)}
        nodes += [helper.make_node("Gemm", [value, f"w{i}", f"b{i}"], [f"sum{i}"])]
        nodes += [helper.make_node("Relu", [f"sum{i}"], [value := f"y{i}"])]
    return save("perceptron", nodes[:-1], 32, weights)


def build_callers() -> dict[str, Command]:
    linking = (f"-L{oarlock.get_lib()}", f"-Wl,-rpath,{oarlock.get_lib()}", "-lpaddle_capi_shared")
    call(os.environ["CC"], "-O2", f"-I{oarlock.get_include()}", CALLERS / "caller.c", "-o", WORK / "caller", *linking)
    package = dotnet.pack(["linux-x64"], WORK / "feed")
    return {
        "C": [WORK / "caller"],
        "Python": [sys.executable, CALLERS / "caller.py"],
        "C#": [dotnet.build_program(package, WORK / "csharp", [CALLERS / "Caller.cs"])],
        "Java": [*java.build_program(java.pack(WORK), WORK / "java", [CALLERS / "Caller.java"]), "Caller"],
    }


def measure(callers: dict[str, Command], model: Path, width: int, runs: int) -> dict[str, list[float]]:
    """Each language's median microseconds, into the same output and into a new one."""
    samples: dict[str, list[list[float]]] = {language: [] for language in callers}
    with ExitStack() as stack:
        pipe, env = subprocess.PIPE, dotnet.variables()
        processes = {
            language: stack.enter_context(
                subprocess.Popen([*command, model, str(width), str(runs)], stdin=pipe, stdout=pipe, bufsize=0, env=env)
            )
            for language, command in callers.items()
        }
        for _ in range(2 * ROUNDS):
            for language, process in processes.items():
                assert process.stdin and process.stdout
                process.stdin.write(b"\n")
                samples[language].append([float(word) / 1000 for word in process.stdout.readline().split()])
    # The first half lets the just-in-time compilers finish.
    return {name: [*map(statistics.median, zip(*rows[ROUNDS:], strict=True))] for name, rows in samples.items()}


def report() -> str:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    callers = build_callers()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    # One pass over memory, so that a copy of the input or the output would double its time.
    relu = save("relu", [helper.make_node("Relu", ["x"], ["y"])], LARGE, {})
    lines = [f"{'One run, median us (over C)':<34}{'same output':>20}{'new output':>20}"]
    for title, model, width, runs in (
        ("32-64-64-10 perceptron", perceptron(), 32, 10000),
        ("ReLU of 4 MB", relu, LARGE, 20),
    ):
        times = measure(callers, model, width, runs)
        for language, pair in times.items():
            cells = (f"{own:.2f} ({own - plain:+.2f})" for own, plain in zip(pair, times["C"], strict=True))
            lines.append(f"{title:<26}{language:<8}" + "".join(cell.rjust(20) for cell in cells))
    return "\n".join(lines)
