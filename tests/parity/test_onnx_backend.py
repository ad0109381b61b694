"""ONNX's own node cases, on both CPU back ends, and ONNX Runtime's score on them."""

import contextlib
import re

import numpy as np
import oarlock
import onnxruntime
import pytest
from oarlock import onnx_backend

from tests.parity import onnx_cases
from tests.parity.onnx_cases import EXPECTED_FAILURES, IN_SCOPE, OUT_OF_SCOPE, arrays, check

# These ask for more precision than their own steps have, so they pass only once the steps are fused or widened.
NEEDS_PASSES = re.compile("small_log_probability.*expanded|attention_4d_causal_fp16_expanded")
FAILURE_BY_KIND = {"refused": oarlock.UnsupportedError, "rejected": oarlock.InvalidArgumentError}


def run_case(case, device="CPU", form=onnx_cases.as_given):
    for inputs, expected in case.data_sets:
        model, fed = form(case.model, arrays(inputs))
        check(case, onnx_backend.prepare(model, device, threads=1).run(fed), expected)


def run_on_onnx_runtime(case):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(case.model.SerializeToString(), options)
    for inputs, expected in case.data_sets:
        values = [np.asarray(value) if isinstance(value, np.generic) else value for value in arrays(inputs)]
        feed = {described.name: value for described, value in zip(case.model.graph.input, values, strict=True)}
        check(case, session.run(None, feed), expected)


def error_of(run, case):
    try:
        run(case)
    except Exception as error:
        return str(error)
    return None


def marked(case):
    """The mark is strict, so a case that starts to pass has to leave the list."""
    if case.name not in EXPECTED_FAILURES:
        return pytest.param(case, id=case.name)
    kind, reason = EXPECTED_FAILURES[case.name]
    mark = pytest.mark.xfail(reason=reason, raises=FAILURE_BY_KIND.get(kind, AssertionError), strict=kind != "random")
    return pytest.param(case, id=case.name, marks=mark)


@pytest.mark.parametrize("case", [marked(case) for case in IN_SCOPE])
def test_case(case):
    run_case(case)
    run_case(case, form=onnx_cases.with_weights)
    run_case(case, form=onnx_cases.with_free_axes)
    # Some operators need to know their inputs' ranks, but they must say so and not guess.
    with contextlib.suppress(oarlock.UnsupportedError, oarlock.InvalidArgumentError):
        run_case(case, form=onnx_cases.without_shapes)
    if not NEEDS_PASSES.search(case.name):
        run_case(case, "REFERENCE")


@pytest.mark.parametrize("case", OUT_OF_SCOPE, ids=lambda case: case.name)
def test_case_out_of_scope_is_refused_by_name(case):
    with pytest.raises(oarlock.UnsupportedError, match=r"out of scope|the element type \w+ is not supported"):
        onnx_backend.prepare(case.model)


def test_every_expected_failure_is_a_case():
    assert set(EXPECTED_FAILURES) <= {case.name for case in IN_SCOPE}


def test_score(capsys):
    errors = [(error_of(run_case, case), error_of(run_on_onnx_runtime, case)) for case in IN_SCOPE]
    ours, theirs = (column.count(None) for column in zip(*errors, strict=True))
    accepted = [our for our, their in errors if not re.search("under development|IR version", their or "")]
    with capsys.disabled():
        print(f"\nOf {len(IN_SCOPE)} ONNX node cases in scope, Oarlock passes {ours} and ONNX Runtime {theirs}.")
        print(f"ONNX Runtime accepts the versions of {len(accepted)}; of those, Oarlock passes {accepted.count(None)}.")
    assert ours >= 0.98 * len(IN_SCOPE)
    assert ours > theirs
