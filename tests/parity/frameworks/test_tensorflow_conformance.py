"""Graphs with the results that TensorFlow 1 gave, from the test resources of Deeplearning4j."""

import re

import numpy as np
import oarlock
import pytest

from tests.parity.frameworks.compare import DEVICES

RANDOM = {"RandomUniform", "Multinomial"}
LACKING = {"Cholesky", "MatrixInverse", "Svd", "Zeta"}
WORDS = {"True": 1.0, "False": 0.0}


def read_arrays(case, role):
    arrays = {}
    for file in sorted(case.rglob(f"*.{role}.csv")):
        values = np.array([WORDS[word] if word in WORDS else float(word) for word in file.read_text().split()])
        shape = [int(size) for size in file.with_suffix(".shape").read_text().split()]
        name = re.sub(r"\.(\d+)$", r":\1", str(file.relative_to(case)).removesuffix(f".{role}.csv"))
        arrays[name] = values.reshape(() if shape in ([], [0]) and values.size == 1 else shape)
    return arrays


def run_case(case, device):
    """Returns the names of the operators that were refused."""
    expected, fed = read_arrays(case, "prediction"), read_arrays(case, "placeholder")
    assert expected
    try:
        model = oarlock.Model(case / "frozen_model.pb", outputs=expected, device=device, threads=1)
    except oarlock.UnsupportedError as error:
        refused = set(re.findall(r"^  '(\w+)' at node", str(error), re.MULTILINE))
        assert refused, error
        assert refused <= RANDOM | LACKING, error
        return refused
    outputs = model.run({info.name: fed[info.name].astype(info.dtype) for info in model.inputs})
    for name, values in expected.items():
        assert outputs[name].shape == values.shape, name
        largest = np.abs(values[np.isfinite(values)]).max(initial=0)
        # The files hold eight decimals.
        np.testing.assert_allclose(outputs[name], values, rtol=0, atol=1e-4 * largest + 1e-7, err_msg=name)
    return set()


@pytest.mark.parametrize("device", DEVICES)
def test_no_case_is_wrong_and_the_rest_are_refused_by_name(unpack, device):
    root = unpack("tensorflow-dl4j")
    refusals, failures = [], []
    for graph in sorted(root.rglob("frozen_model.pb")):
        try:
            refusals.append(run_case(graph.parent, device))
        except (AssertionError, oarlock.Error) as error:
            failures.append(f"{graph.parent.relative_to(root)}: {' '.join(str(error).split())[:400]}")
    assert not failures, "\n".join(failures)
    counted = [refused for refused in refusals if not refused & RANDOM]
    print(f"{counted.count(set())} of {len(counted)} pass; {len(refusals) - len(counted)} more are random")
    assert counted.count(set()) >= 0.85 * len(counted) > 0
