"""Stopping loads and runs, and the log, from Python."""

import contextlib
import logging
import os
import pickle
import signal
import threading

import numpy as np
import oarlock
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.bindings import models
from tests.embedding import formats


def load(model, **options):
    return oarlock.Model(model.SerializeToString(), **options)


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(0).random(shape, np.float32).astype(dtype)


class StoppedError(Exception):
    pass


@contextlib.contextmanager
def stopped_at_the_third_question():
    """The library can ask once before an operator and once after it, so it asks a third time only from inside."""
    questions = []

    def handler(*_):
        questions.append(None)
        if len(questions) == 3:
            raise StoppedError

    old = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        with pytest.raises(StoppedError):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, old)


def boxes(n):
    """Each is compared with all the others, and kept."""
    return [np.tile(np.float32([0, 0, 1, 1]), (1, n, 1)), noise(1, 1, n), np.int64([n]), np.float32([1])]


# An operator, its inputs for a size, a size that takes seconds, its attributes, and its weights.
LARGE_OPERATORS = {
    "product": ("MatMul", lambda n: [noise(n, n)] * 2, 5000, {}, {}),
    "many products": ("MatMul", lambda n: [noise(n, 1, 500, 1500), noise(1, n, 1500, 100)], 50, {}, {}),
    "double product": ("MatMul", lambda n: [noise(n, n, dtype=np.float64)] * 2, 2500, {}, {}),
    "integer product": ("MatMul", lambda n: [noise(n, n, dtype=np.int32)] * 2, 2000, {}, {}),
    "convolution": ("Conv", lambda n: [noise(1, 16, 60 + n, 60 + n)], 500, {}, {"w": noise(16, 16, 61, 61)}),
    "depthwise": ("Conv", lambda n: [noise(1, 4, 300 + n, 300 + n)], 600, {"group": 4}, {"w": noise(4, 1, 301, 301)}),
    "pool": ("AveragePool", lambda n: [noise(1, 1, 2 + n, 30_000 + n)], 900, {"kernel_shape": [3, 30_001]}, {}),
    "double pool": (
        "MaxPool",
        lambda n: [noise(1, 1, *[20 + n] * 3, dtype=np.float64)],
        50,
        {"kernel_shape": [21] * 3},
        {},
    ),
    "recurrent": (
        "RNN",
        lambda n: [noise(n, 1, 1)],
        20_000,
        {"hidden_size": 1024},
        {"w": noise(1, 1024, 1), "r": noise(1, 1024, 1024) / 1024},
    ),
    "suppression": ("NonMaxSuppression", boxes, 60_000, {}, {}),
    "determinant": ("Det", lambda n: [noise(n, n)], 3000, {}, {}),
    "transform of a prime length": ("DFT", lambda n: [noise(1, n, 1)], 40_009, {}, {}),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", LARGE_OPERATORS)
def test_one_large_operator_is_stopped_from_inside_and_the_next_run_is_right(name, threads):
    kind, make, size, attributes, weights = LARGE_OPERATORS[name]
    small, large = ({f"x{i}": array for i, array in enumerate(make(n))} for n in (3, size))
    ports = [models.port(key, [None] * array.ndim, array.dtype) for key, array in small.items()]
    result = models.port("y", None, np.int64 if make is boxes else small["x0"].dtype)
    graph = models.model([(kind, [*small, *weights], "y", attributes)], ports, [result], **weights)
    model = load(graph, threads=threads)
    with stopped_at_the_third_question():
        model.run(large)
    assert_array_equal(model.run(small)["y"], load(graph, threads=threads).run(small)["y"])


def test_a_loop_is_stopped():
    model = load(models.counter(), max_loop_iterations=2**64 - 1)
    with pytest.raises(oarlock.DeadlineExceededError):
        model.run({"trips": 2**62}, timeout=0.01)
    assert model.run({"trips": 5})["count"] == 5


def long_load():
    """Folding its constants takes seconds. The work that a load does is bounded by the size of the weights."""
    nodes = [("MatMul", [f"w{i}", "w0"], f"w{i + 1}") for i in range(2)]
    return models.model(nodes, [], [models.port("w2")], w0=np.eye(3000, dtype=np.float32))


def test_a_load_is_stopped_in_each_way():
    with pytest.raises(TimeoutError):
        load(long_load(), timeout=0.05)
    token = oarlock.CancelToken()
    threading.Timer(0.1, token.cancel).start()
    with pytest.raises(oarlock.CancelledError):
        load(long_load(), cancel=token)
    graph = long_load().SerializeToString()
    with stopped_at_the_third_question():
        oarlock.Model(graph)


def test_the_conditions_of_a_load_end_with_it(dense_layer):
    with pytest.raises(oarlock.DeadlineExceededError):
        oarlock.Model(dense_layer, timeout=0)
    token = oarlock.CancelToken()
    model = oarlock.Model(dense_layer, cancel=token, timeout=float("inf"))
    token.cancel()
    assert_allclose(model.run({"x": formats.X}, timeout=600)["y"], formats.Y, atol=1e-5)


def test_ctrl_c_stops_a_run():
    model, x = load(models.slow()), np.eye(4000, dtype=np.float32)  # Minutes of work.
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.run({"x": x}, timeout=20)
    finally:
        signal.signal(signal.SIGINT, old)
    assert_array_equal(model.run({"x": x[:4, :4]})["x40"], np.eye(4))


def test_wrong_arguments_of_run_are_refused():
    model, inputs = load(models.counter()), {"trips": 1}
    for positional, keywords in [
        ((), {}),
        ((inputs, None), {}),
        ((inputs,), {"inputs": inputs}),
        ((inputs,), {"a": 1}),
    ]:
        with pytest.raises(TypeError):
            model.run(*positional, **keywords)
    assert model.run(timeout=None, inputs=inputs)["count"] == 1


def test_wrong_timeouts_and_limits_are_refused():
    model = load(models.counter())
    with pytest.raises(TypeError):
        model.run({"trips": 1}, timeout="soon")
    with pytest.raises(oarlock.InvalidArgumentError, match="not a number"):
        model.run({"trips": 1}, timeout=float("nan"))
    with pytest.raises(oarlock.InvalidArgumentError, match="max_nodes"):
        load(models.counter(), max_nodes=-1)


@pytest.mark.parametrize("limit", ["memory_bytes", "tensor_bytes", "nodes", "nesting", "loop_iterations"])
def test_each_limit_reaches_the_library(limit):
    error = oarlock.OutOfMemoryError if "bytes" in limit else oarlock.InvalidModelError
    with pytest.raises(error, match=f"max_{limit}"):
        pickle.loads(pickle.dumps(load(models.counter(), **{f"max_{limit}": 1}))).run({"trips": 2})


@pytest.fixture
def log():
    heard = []
    oarlock.set_log_callback(lambda *entry: heard.append(entry), logging.DEBUG)
    yield heard
    oarlock.set_log_callback(None)


def test_the_log_is_silent_until_it_is_asked_for(log, capfd):
    load(models.appender(), threads=200)
    assert [level for level, _ in log] == [logging.WARNING, logging.INFO]
    assert "200 threads" in log[0][1] and "(ONNX)" in log[1][1] and "in plain loops" in log[1][1]
    oarlock.set_log_callback(lambda *entry: log.append(entry), logging.WARNING)
    load(models.dense())
    oarlock.set_log_callback(None)
    load(models.dense(), threads=200)
    assert len(log) == 2 and capfd.readouterr() == ("", "")


def test_alternating_shapes_are_each_planned_once_until_a_trim(log):
    model = load(models.dense())
    for rows in [1, 5, 9] * 10 + [0, 5]:
        x = noise(rows, 3)
        assert_allclose(model.run({"x": x})["y"], models.dense_result(x), atol=1e-5) if rows else model.trim()
    planned = [message.rpartition("float32 ")[2] for level, message in log if level == logging.DEBUG]
    assert planned == ["[1, 3]", "[5, 3]", "[9, 3]", "[5, 3]"]


def test_many_shapes_in_turn_keep_their_plans_once_they_have_come_again(log):
    model, planned = load(models.dense()), []
    for _ in range(4):
        log.clear()
        for rows in range(1, 33):
            x = noise(rows, 3)
            assert_allclose(model.run({"x": x})["y"], models.dense_result(x), atol=1e-5)
        planned.append(len(log))
    assert planned == [32, 29, 0, 0]
