"""The stated limits: hostile files stop at them, and they can be moved. With -s it shows what each file cost."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import oarlock
import pytest

from tests.limits.hostile_files import FILES, LOCAL, MILLION, onnx, onnx_loop

X = {"x": np.float32([2])}


def load_capped(file, *options):
    command = [sys.executable, Path(__file__).with_name("load_capped.py"), *options]
    content = file.encode() if isinstance(file, str) else file
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    seconds, outcome = subprocess.check_output(command, input=content, env=env).decode().split(" ", 1)
    print(f"{len(content)} bytes, {float(seconds):.3f} s: {outcome}")
    return outcome


@pytest.mark.parametrize("name", FILES)
def test_a_hostile_file_is_refused_quickly_and_within_a_gigabyte(name):
    file, pattern = FILES[name]
    outcome = load_capped(file)
    assert re.search(pattern, outcome)


@pytest.mark.parametrize(("step", "shape"), [("Neg(c{0})", [16 * MILLION]), ("MatMul(c{0}, c{0})", [4000, 4000])])
def test_endless_arithmetic_on_constants_is_not_done_while_loading(step, shape):
    chain = " ".join(f"c{i + 1} = {step.format(i)}" for i in range(1000))
    outcome = load_capped(onnx(f"c0 = ConstantOfShape(n) {chain} y = Add(x, c1000)", n=shape), "--load-only")
    assert outcome.strip() == "no error"


def test_arithmetic_that_is_not_folded_gives_the_same_result():
    chain = " ".join(f"c{i + 1} = Add(c{i}, one)" for i in range(100))
    file = onnx(f"c0 = ConstantOfShape(n) {chain} y = Add(x, c100)", n=[MILLION], one=np.float32(1))
    np.testing.assert_array_equal(oarlock.Model(file).run(X)["y"], np.full(MILLION, 102))


CALLS = "".join(f"{LOCAL} F{i} (a) => (b) {{ b = local.F{i + 1}(a) }}" for i in range(99))
FOUR_MEGABYTES = onnx("e = Expand(x, n) y = ReduceSum(e)", n=[MILLION])


@pytest.mark.parametrize(
    ("limit", "too_low", "enough", "file", "result"),
    [
        ("max_tensor_bytes", 4 * MILLION - 1, 4 * MILLION, FOUR_MEGABYTES, 2 * MILLION),
        ("max_memory_bytes", 4 * MILLION, 5 * MILLION, FOUR_MEGABYTES, 2 * MILLION),
        ("max_nodes", 3, 10, onnx("a = Neg(x) b = Neg(a) y = Neg(b)"), -2),
        ("max_nesting", 99, 100, onnx("y = local.F0(x)", f"{CALLS} {LOCAL} F99 (a) => (b) {{ b = Neg(a) }}"), -2),
        ("max_loop_iterations", MILLION - 1, MILLION, onnx_loop("few, yes"), 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_limit_can_be_moved(limit, too_low, enough, file, result):
    with pytest.raises(oarlock.Error, match=f"{limit} is {too_low}"):
        oarlock.Model(file, **{limit: too_low}).run(X)
    model = oarlock.Model(file, **{limit: enough})
    # Each run has the whole allowance.
    assert [model.run(X)["y"].item() for _ in range(2)] == [result] * 2


def test_a_run_that_meets_the_memory_limit_leaves_the_model_usable():
    model = oarlock.Model(onnx("n = Cast<to = 7>(x) y = Expand(x, n)"), max_memory_bytes=MILLION)
    with pytest.raises(oarlock.OutOfMemoryError):
        model.run({"x": np.float32([MILLION])})
    # Outputs belong to the caller, so keeping ten times the limit of them is fine.
    kept = [model.run({"x": np.float32([MILLION / 8])})["y"] for _ in range(20)]
    assert sum(output.nbytes for output in kept) == 10 * MILLION
