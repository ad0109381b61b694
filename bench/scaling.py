"""How the time of box suppression and of sequence layers grows from a usual size to ten times that."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import oarlock
import paddle

from bench import models
from bench.turns import medians_in_turns


def _candidates(count: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(count)
    corners = random.uniform(0, 600, (1, count, 2))
    boxes = np.concatenate([corners, corners + random.uniform(20, 200, corners.shape)], 2)
    return {"boxes": boxes.astype(np.float32), "scores": random.random((1, 20, count), np.float32) ** 8}


def _suppressor(function: Callable[[Any, Any], Any]) -> oarlock.Model:
    paddle.enable_static()
    with tempfile.TemporaryDirectory() as folder, paddle.static.program_guard(paddle.static.Program()):
        inputs = [paddle.static.data("boxes", [1, -1, 4]), paddle.static.data("scores", [1, 20, -1])]
        path = str(Path(folder) / "model")
        paddle.static.save_inference_model(path, inputs, [function(*inputs)[0]], paddle.static.Executor())
        return oarlock.Model(f"{path}.json", threads=1)


def _run(model: oarlock.Model, inputs: dict[str, Any], _: object) -> list[np.ndarray]:
    return list(model.run(inputs).values())


def report() -> str:
    # PaddleDetection's usual settings.
    greedy = _suppressor(lambda b, s: paddle._C_ops.multiclass_nms3(b, s, None, 0.01, 1000, 100, 0.45, False, 1.0, -1))
    matrix = _suppressor(lambda b, s: paddle.vision.ops.matrix_nms(b, s, 0.01, 0.01, 400, 100))
    lac = oarlock.Model(models.trained(models.LAC), threads=1)
    cases: dict[str, tuple[oarlock.Model, Callable[[int], dict[str, Any]]]] = {
        "multiclass_nms3, 8400 boxes": (greedy, lambda times: _candidates(8400 * times)),
        "matrix_nms, 8400 boxes": (matrix, lambda times: _candidates(8400 * times)),
        "LAC, longer sentences": (lac, lambda times: models.sentences(*[50 * times] * 4)),
        "LAC, more sentences": (lac, lambda times: models.sentences(*[50] * 4 * times)),
    }
    lines = []
    for name, (model, inputs) in cases.items():
        runs = {str(times): partial(_run, model, inputs(times)) for times in (1, 10)}
        usual, large = medians_in_turns(runs, {}, 1, 1).values()
        lines.append(f"{name:28} {usual:8.2f} ms, and {large:8.2f} ms at ten times the size: {large / usual:.1f}x")
    return "\n".join(lines)
