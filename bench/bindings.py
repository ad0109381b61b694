"""Each feature through each interface, small and large. The callers stay alive and take turns, on one core."""

import math
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import oarlock
import onnx
from onnx import helper, numpy_helper

from bench.turns import keep_to_cores
from tools.dev import dotnet, java
from tools.dev.paths import BUILD, ROOT
from tools.dev.process import call

CALLERS = Path(__file__).with_name("callers")
WORK = BUILD / "bench-bindings"
ROUNDS = 15

Command = list[str | Path]


@dataclass(frozen=True)
class Case:
    """The arguments of the callers, and the features to time with how many runs one timing holds."""

    title: str
    model: Path
    width: int
    runs: dict[str, int]
    picture_width: int = 4
    side: int = 4


def save(name: str, nodes: list[onnx.NodeProto], width: int, weights: dict[str, np.ndarray]) -> Path:
    x, y = (helper.make_tensor_value_info(*port) for port in (("x", 1, [1, width]), ("y", 1, None)))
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
    nodes[-2].output[0] = "y"
    return save("perceptron", nodes[:-1], 32, weights)


def cases() -> list[Case]:
    def relu(megabytes: int, runs: int) -> Case:
        """One pass over memory, so that a copy of the input or the output would double its time."""
        model = save(f"relu{megabytes}", [helper.make_node("Relu", ["x"], ["y"])], megabytes << 18, {})
        return Case(f"ReLU of {megabytes} MB", model, megabytes << 18, dict.fromkeys(("same", "new", "arrays"), runs))

    small = perceptron()
    weights = {"w": np.random.default_rng(0).random((4096, 3000), np.float32)}
    dense = save("dense", [helper.make_node("MatMul", ["x", "w"], ["y"])], 4096, weights)
    return [
        Case("32-64-64-10 perceptron", small, 32, {"same": 5000, "new": 5000, "arrays": 5000, "load": 30}),
        relu(4, 8),
        relu(48, 1),
        Case("49 MB of weights", dense, 4096, {"load": 1}),
        Case("44x33 to 28x28", small, 32, {"picture": 2000}, 44, 28),
        Case("4032x3024 to 640x640", small, 32, {"picture": 1}, 4032, 640),
    ]


def build_callers() -> dict[str, Command]:
    includes = (f"-I{oarlock.get_include()}", f"-I{ROOT}/companions/paddle_inference_c/include")

    def build_c(name: str, library: str) -> Command:
        linking = (f"-L{oarlock.get_lib()}", f"-Wl,-rpath,{oarlock.get_lib()}", f"-l{library}")
        call(os.environ["CC"], "-O2", *includes, CALLERS / f"{name}.c", "-o", WORK / name, *linking)
        return [WORK / name]

    package = dotnet.pack(["linux-x64"], WORK / "feed")
    return {
        "C": build_c("caller", "paddle_capi_shared"),
        "legacy": build_c("caller_legacy", "paddle_capi_shared"),
        "PD_*": build_c("caller_pd", "paddle_inference_c"),
        "Python": [sys.executable, CALLERS / "caller.py"],
        "C#": [dotnet.build_program(package, WORK / "csharp", [CALLERS / "Caller.cs"])],
        "Java": [*java.build_program(java.pack(WORK), WORK / "java", [CALLERS / "Caller.java"]), "Caller"],
    }


def measure(callers: dict[str, Command], case: Case) -> Iterator[str]:
    """A line for each feature, with each caller's median microseconds."""

    def ask(process: subprocess.Popen[bytes], feature: str) -> float:
        assert process.stdin and process.stdout
        process.stdin.write(f"{feature} {case.runs[feature]}\n".encode())
        return float(process.stdout.readline()) / 1000

    arguments = [str(value) for value in (case.model, case.width, case.picture_width, case.side)]
    with ExitStack() as stack:
        pipe, env = subprocess.PIPE, dotnet.variables()
        processes = [
            stack.enter_context(subprocess.Popen([*command, *arguments], stdin=pipe, stdout=pipe, bufsize=0, env=env))
            for command in callers.values()
        ]
        for feature, runs in case.runs.items():
            # The just-in-time compilers matter only to short calls, and take about a second to finish.
            warm_up = 4 * ROUNDS if runs > 10 else 2
            rounds = [[ask(process, feature) for process in processes] for _ in range(warm_up + ROUNDS)]
            medians = map(statistics.median, zip(*rounds[warm_up:], strict=True))
            cells = ("-" if math.isnan(time) else f"{time:.{2 if time < 100 else 0}f}" for time in medians)
            yield f"{case.title:<24}{feature:<8}" + "".join(cell.rjust(9) for cell in cells)


def report() -> str:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    callers = build_callers()
    keep_to_cores(1)
    heading = f"{'One call, median us':<32}" + "".join(name.rjust(9) for name in callers)
    return "\n".join([heading, *(line for case in cases() for line in measure(callers, case))])
