"""How the time of box suppression, sequence operators and loops grows from a usual size to ten times that.

PaddlePaddle 2 writes the programs, since version 3 has dropped most of these operators.
"""

import sqlite3  # noqa: F401 - Python's newer libstdc++ has to be loaded before PaddlePaddle 2 brings in the system's.
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import oarlock
import paddle

from bench import models
from bench.models import noise
from bench.runtimes import Run
from bench.turns import medians_in_turns
from tests.parity.fluid.loops import DynamicRnn, beam_search
from tests.parity.paddle_operator import Case, Weight, building, sequences

# Adds operators to a program, at some multiple of the usual size, and returns their results.
Build = Callable[[Any, int], list[Any]]
STEPS = 100
WIDTH = 128


def _suppression(kind: str, boxes: int, classes: int, attributes: dict[str, Any], program: Any, times: int) -> Any:
    """The picture stays the same size, so ten times the boxes lie ten times as thick."""
    random = np.random.default_rng(times)
    corners = random.uniform(0, 600, (1, boxes * times, 2))
    inputs = {
        "BBoxes": np.concatenate([corners, corners + random.uniform(8, 120, corners.shape)], 2).astype(np.float32),
        "Scores": random.random((1, classes, boxes * times), np.float32) ** 8,
    }
    common = {"score_threshold": 0.01, "background_label": -1, "normalized": False}
    return program.add_case(Case(kind, inputs, common | attributes, unread=("Index",)))


def _steps(times: int, width: int = WIDTH) -> Any:
    lengths = [STEPS * times // part for part in (1, 2, 3, 4)]
    return sequences(noise(sum(lengths), width), lengths)


def _sequence_cases(times: int) -> Iterator[Case]:
    x = {"X": _steps(times)}
    yield Case("sequence_pool", x, {"pooltype": "MAX", "is_test": True}, unread=("MaxIndex",))
    window = {"contextLength": 3, "contextStart": -1}
    yield Case("sequence_conv", {**x, "Filter": Weight(noise(3 * WIDTH, WIDTH))}, window)
    yield Case("sequence_concat", {"X": [_steps(times)] * 2})
    yield Case("sequence_expand", {"X": noise(4, WIDTH), "Y": _steps(times, 1)})
    yield Case("sequence_reverse", x, output="Y")
    yield Case("sequence_softmax", {"X": _steps(times, 1)})
    yield Case("sequence_pad", {**x, "PadValue": noise(1)}, output="Out Length")
    for kind, gates, unread in [("gru", 3, "BatchResetHiddenPrev BatchHidden"), ("lstm", 4, "Cell BatchCellPreAct")]:
        weights = {"Weight": Weight(noise(WIDTH, gates * WIDTH) / 16), "Bias": Weight(noise(1, gates * WIDTH))}
        attributes = {"use_peepholes": False} if kind == "lstm" else {}
        inputs = {"Input": _steps(times, gates * WIDTH), **weights}
        yield Case(kind, inputs, attributes, "Hidden", unread=("BatchGate", *unread.split()))
    yield Case(
        "crf_decoding", {"Emission": _steps(times, 57), "Transition": Weight(noise(59, 57))}, output="ViterbiPath"
    )
    ids = _steps(times, 1)
    yield Case(
        "ctc_align", {"Input": oarlock.Sequences((ids.values > 0).astype(np.int32), ids.offsets)}, output="Output"
    )


def _sequence_operator(index: int, program: Any, times: int) -> Any:
    return program.add_case(list(_sequence_cases(times))[index])


def _dynamic_rnn(program: Any, times: int) -> list[Any]:
    rnn = DynamicRnn(program, program.declare("x", _steps(times)))
    with rnn.loop.block():
        rnn.finish_step(paddle.tanh(paddle.tensor.array_read(rnn.inputs, rnn.step)))
    return [rnn.ranked("array_to_lod_tensor", rnn.outputs)]


def _filled_table(program: Any, times: int) -> list[Any]:
    x = program.declare("x", noise(STEPS * times, WIDTH))

    def body(i: Any, table: Any) -> list[Any]:
        return [i + 1, paddle.static.setitem(table, i, paddle.tanh(x[i]))]

    return paddle.static.nn.while_loop(lambda i, _: i < STEPS * times, body, [paddle.zeros([], "int64"), x * 0])[1:]


def _builds() -> dict[str, Build]:
    no_limit = {"nms_top_k": -1, "keep_top_k": -1}
    greedy, matrix = {"nms_threshold": 0.45}, {"post_threshold": 0.01}
    suppressions = {
        # PaddleDetection's usual settings.
        "multiclass_nms, 8400 boxes": ("multiclass_nms2", 8400, 20, greedy | {"nms_top_k": 1000, "keep_top_k": 100}),
        "matrix_nms, 8400 boxes": ("matrix_nms", 8400, 20, matrix | {"nms_top_k": 400, "keep_top_k": 100}),
        "matrix_nms, all candidates": ("matrix_nms", 8400, 20, matrix | {"nms_top_k": -1, "keep_top_k": 100}),
        "multiclass_nms, no limits": ("multiclass_nms2", 8400, 1, greedy | no_limit),
        "matrix_nms, no limits": ("matrix_nms", 2000, 1, matrix | no_limit),
    }
    return {
        **{name: partial(_suppression, *arguments) for name, arguments in suppressions.items()},
        **{case.type: partial(_sequence_operator, index) for index, case in enumerate(_sequence_cases(1))},
        "DynamicRNN, on tensor arrays": _dynamic_rnn,
        "set_value in a loop": _filled_table,
        "beam_search": lambda program, times: beam_search(program, STEPS * times, -99),
    }


def _runner(graph: Path, inputs: dict[str, Any]) -> Run:
    model = oarlock.Model(graph, threads=1)
    fed = {port.name: inputs[port.name] for port in model.inputs}
    return lambda _: list(model.run(fed).values())


def _built(build: Build, times: int) -> Run:
    with building() as program, tempfile.TemporaryDirectory() as folder:
        return _runner(program.save(build(program, times), Path(folder)), program.feeds)


def _lac(longer: bool, times: int) -> Run:
    lengths = [50 * times] * 4 if longer else [50] * 4 * times
    return _runner(models.trained(models.LAC), models.sentences(*lengths))


def main() -> None:
    cases = {name: partial(_built, build) for name, build in _builds().items()}
    cases |= {"LAC, longer sentences": partial(_lac, True), "LAC, more sentences": partial(_lac, False)}
    for name, make in cases.items():
        try:
            usual, large = medians_in_turns({str(times): make(times) for times in (1, 10)}, {}, 0.3, 1).values()
            print(f"{name:28} {usual:8.3f} ms, and {large:8.3f} ms at ten times the size: {large / usual:.1f}x")
        except models.MissingModel as reason:
            print(f"skipped {name}: {reason}", file=sys.stderr)


if __name__ == "__main__":
    main()
