import gc
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import oarlock
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from exports import generator
from tests.bindings import models, programs

X = np.linspace(-1, 2, 12, dtype=np.float32).reshape(4, 3)


def load(model, **options):
    return oarlock.Model(model.SerializeToString(), **options)


def check_dense(model, x=X):
    assert_allclose(model.run({"x": x})["y"], models.dense_result(np.asarray(x, np.float32)), atol=1e-5)


@pytest.fixture
def dense():
    return load(models.dense())


class Exporter:
    """Offers DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_a_model_describes_itself(dense):
    assert dense.inputs == [oarlock.TensorInfo("x", np.dtype("float32"), (None, 3))]
    assert dense.outputs[0].shape == (None, 40)
    assert (dense.format, dense.parameter_count) == ("ONNX", 160)
    assert load(models.identity()).inputs[0].shape is None
    assert load(models.dense(), threads=1).threads == 1
    assert dense.steps() and all(step.op for step in dense.steps())
    assert sum(step.flops for step in dense.profile({"x": X})) >= 2 * 4 * 3 * 40


def test_the_version_is_that_of_the_headers():
    assert oarlock.__version__ == generator.read_api().strings["PADDLE_VERSION"]


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "x",
    [
        np.asfortranarray(X),
        X[::-2],
        np.broadcast_to(X[0], (5, 3)),
        read_only(X.copy()),
        np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(4, 3),
        X.astype(">f4"),
        X.astype(np.float64),
        X.tolist(),
        [[1, 2, 3]],
        memoryview(X),
    ],
)
def test_any_layout_of_an_input_works(dense, x):
    check_dense(dense, x)


def test_a_dlpack_producer_works(dense):
    assert_array_equal(dense.run({"x": Exporter(X)})["y"], dense.run({"x": X})["y"])


@pytest.mark.parametrize("wrap", [np.asarray, read_only, Exporter])
def test_a_large_array_is_not_copied(wrap):
    model, x = load(models.identity()), np.ones(1 << 20, np.float32)
    out = {"y": np.empty_like(x)}
    tracemalloc.start()  # It sees numpy's allocations.
    model.run({"x": wrap(x)})
    model.run({"x": wrap(x)}, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@pytest.mark.parametrize(
    ("given", "wanted", "converts"),
    [
        ("int32", "int64", True),
        ("uint8", "int16", True),
        ("longlong", "int64", True),
        ("int64", "int32", False),
        ("int8", "uint64", False),
        ("uint32", "int32", False),
        ("uint8", "float32", False),
        ("float32", "int64", False),
        ("float32", "float16", False),
        ("bool", "int64", False),
        ("complex64", "float32", False),
        ("str", "float32", False),
    ],
)
def test_only_expected_conversions_are_made(given, wanted, converts):
    model, x = load(models.identity(wanted)), np.array([1, 0]).astype(given)
    if converts:
        assert_array_equal(model.run({"x": x})["y"], np.array([1, 0], wanted), strict=True)
    else:
        with pytest.raises(oarlock.InvalidArgumentError, match=f"'x' must be {wanted}, not"):
            model.run({"x": x})


def test_python_numbers_must_fit():
    model = load(models.identity("int8"))
    assert model.run({"x": 127})["y"] == 127
    for wrong in (128, [0.5], [[1], [1, 2]], None):
        with pytest.raises(oarlock.InvalidArgumentError, match="'x'"):
            model.run({"x": wrong})


def test_bfloat16():
    x = np.array([1.5, -2], ml_dtypes.bfloat16)
    assert_array_equal(load(models.identity(x.dtype)).run({"x": x})["y"], x, strict=True)


def test_lists_go_in_and_out_and_share_nothing():
    model, first = load(models.appender()), np.float32([1, 2])
    assert model.inputs[0].is_list
    longer = model.run({"items": [first, X], "x": X[0]})["longer"]
    first[0] = 9
    assert [item.tolist() for item in longer] == [[1, 2], X.tolist(), X[0].tolist()]
    assert len(model.run({"items": [], "x": X})["longer"]) == 1
    with pytest.raises(oarlock.InvalidArgumentError, match="list of arrays"):
        model.run({"items": X, "x": X})


def test_outputs_outlive_later_runs_and_the_model():
    model = load(models.dense())
    row = model.run({"x": X})["y"][1]
    model.run({"x": -X})
    del model
    gc.collect()
    assert_allclose(row, models.dense_result(X)[1], atol=1e-5)
    assert row.flags.writeable


def test_out_is_written_in_place(dense):
    y = np.empty((4, 40), np.float32)
    assert dense.run({"x": X}, out={"y": y})["y"] is y
    assert_allclose(y, models.dense_result(X), atol=1e-5)
    for wrong in (y[:2], y.astype(np.float64), np.asfortranarray(y), read_only(y.copy())):
        with pytest.raises(oarlock.InvalidArgumentError, match="'y'"):
            dense.run({"x": X}, out={"y": wrong})
    with pytest.raises(oarlock.InvalidArgumentError, match="no output named 'z'"):
        dense.run({"x": X}, out={"z": y})


def test_wrong_calls_raise_and_the_next_works(dense):
    for call in (lambda: dense.run(X), lambda: dense.run({0: X}), lambda: dense.run({"x": X}, cancel=True)):
        with pytest.raises(TypeError):
            call()
    for call in (lambda: dense.run({"x": X, "x\0": X}), lambda: oarlock.Model("a.onnx\0b")):
        with pytest.raises(oarlock.InvalidArgumentError, match="NUL"):
            call()
    with pytest.raises(oarlock.InvalidArgumentError, match="threads"):
        load(models.dense(), threads=-1)
    with pytest.raises(OSError, match="absent.onnx"):
        oarlock.Model("absent.onnx")
    check_dense(dense)


def test_one_model_serves_many_threads(dense):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda rows: check_dense(dense, np.tile(X, (rows, 1))), list(range(1, 40)) * 10))


def test_another_thread_runs_during_a_run_and_can_cancel_it():
    model, token = load(models.slow(), threads=1), oarlock.CancelToken()
    timer = threading.Timer(0.05, token.cancel)
    x = np.eye(1500, dtype=np.float32)  # Seconds of work.
    timer.start()
    with pytest.raises(oarlock.CancelledError):
        model.run({"x": x}, cancel=token)
    token.reset()
    assert_array_equal(model.run({"x": x[:4, :4]}, cancel=token)["x40"], np.eye(4))


def test_closing_twice_and_during_runs():
    model, x, started = load(models.slow()), np.eye(64, dtype=np.float32), threading.Semaphore(0)

    def run_until_closed():
        with pytest.raises(oarlock.InvalidArgumentError, match="closed"):
            while True:
                assert_array_equal(model.run({"x": x})["x40"], x)
                started.release()

    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(run_until_closed) for _ in range(3)]
        assert started.acquire(timeout=60)
        model.close()
        model.close()
        gc.collect()
        for future in futures:
            future.result()


def test_the_callers_buffer_may_change_after_a_load():
    buffer = bytearray(models.dense().SerializeToString())
    model = oarlock.Model(buffer)
    buffer[:] = bytes(len(buffer))
    check_dense(model)
    check_dense(pickle.loads(pickle.dumps(model)))


def test_a_model_is_pickled_as_its_path_and_options(tmp_path, monkeypatch):
    onnx.save(models.dense(), tmp_path / "dense.onnx")
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(oarlock.Model("dense.onnx", threads=1, outputs=["sum"]))
    monkeypatch.chdir("/")
    copy = pickle.loads(pickled)
    assert models.WEIGHT.tobytes() not in pickled
    assert copy.threads == 1
    assert_allclose(copy.run({"x": X})["sum"], models.dense_sum(X), atol=1e-5)


@pytest.mark.parametrize(
    "view", [np.s_[:], np.s_[::-1], np.s_[1::2, 2:], np.s_[:, ::-1], np.s_[..., ::-1], np.s_[:1], np.s_[..., 0]]
)
def test_any_view_of_a_picture_works(view):
    picture = np.random.default_rng(0).integers(0, 256, (6, 7, 3), np.uint8)[view]
    expected = np.atleast_3d(picture)
    batch = np.empty((1, *expected.shape), np.uint8)
    assert oarlock.image_to_tensor(picture, batch, layout="nhwc") == (1, 1, 0, 0)
    assert_array_equal(batch[0], expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image": np.zeros((2, 2, 3))}, "uint8"),
        ({"image": np.zeros((2, 2, 2), np.uint8)}, "1, 3 or 4"),
        ({"image": np.zeros((0, 2, 3), np.uint8)}, "2 x 0"),
        ({"batch": np.zeros((1, 3, 2, 2))}, "float32"),
        ({"batch": read_only(np.zeros((1, 3, 2, 2), np.float32))}, "writable"),
        ({"format": "rgba"}, "3 channels"),
        ({"fit": "squash"}, "squash"),
        ({"mean": (1, 2)}, "mean"),
        ({"slot": -1}, "slot"),
    ],
)
def test_a_wrong_picture_is_refused(change, cause):
    arguments = {"image": np.zeros((2, 2, 3), np.uint8), "batch": np.zeros((1, 3, 2, 2), np.float32)}
    with pytest.raises(oarlock.InvalidArgumentError, match=cause):
        oarlock.image_to_tensor(**{**arguments, **change})


def test_another_version_of_the_library_is_reported(tmp_path):
    script = f"import ctypes; ctypes.CDLL({os.fspath(programs.library_of_another_version(tmp_path))!r}); import oarlock"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()[-1]
    assert error.startswith("ImportError") and "99.0.0" in error and oarlock.__version__ in error
