"""Paddle 3's graph."""

import numpy as np
import oarlock
import pytest

from tests.support import paddle_json
from tests.support.paddle_files import WEIGHTS, X, combined, write
from tests.support.paddle_json import operator, result

INPUT = 'x "中" 𠀀\n'


OPERATORS = [
    *({"#": "p", "A": [0, 1, 1, name], "O": result(i, WEIGHTS[name].shape)} for i, name in enumerate(WEIGHTS, 1)),
    operator("1.data", [], 4, [-1, 6], name=INPUT),
    operator("1.matmul", [4, 1], 5, [-1, 3]),
    operator("1.add", [5, 2], 6, [-1, 3]),
    operator("1.full", [], 7, [1], shape=[1], value=1.25e20),
    operator("1.scale_", [6, 7], 8, [-1, 3], bias=-0.5e20),
    operator("1.fetch", [8], 9, [-1, 3], name="y", col=0),
]


def document(operators=OPERATORS, **style):
    return paddle_json.document(operators, **style)


@pytest.mark.parametrize(
    "text",
    [document(), document(ensure_ascii=False), b"\xef\xbb\xbf" + document(indent=2).replace(b"\n", b"\r\n")],
    ids=["escaped", "utf8", "edited"],
)
def test_folder_runs(text, tmp_path):
    write(tmp_path, {"inference.json": text, "inference.pdiparams": combined(WEIGHTS), "config.json": b"{}"})
    x = X.reshape(4, 6)
    actual = oarlock.Model(tmp_path).run({INPUT: x})["y"]
    np.testing.assert_allclose(actual / 1e20, (x @ WEIGHTS["w2"] + WEIGHTS["w10"]) * 1.25 - 0.5, atol=1e-5)


def test_a_parameter_that_is_not_persistable_has_no_record():
    state = {"#": "p", "A": [0, 1, 1, "dropout_state"], "O": result(20, ()), "OA": [0, 1, 0]}
    assert oarlock.Model(document([state, *OPERATORS]), combined(WEIGHTS)).outputs[0].name == "y"


def test_every_truncation_is_an_error():
    text = document()
    for length in range(16, len(text)):
        with pytest.raises(oarlock.InvalidModelError, match="truncated"):
            oarlock.Model(text[:length], combined(WEIGHTS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (document(OPERATORS[1:]), "used before it is defined"),
        (document().replace(b"1.25e+20", b"1.2.5"), "is not a number"),
        (document().replace(b"1.add", b"3.custom"), "unsupported operators:\n  '3.custom'"),
        (b'{"base_code":' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=["order", "number", "operator", "depth"],
)
def test_error_names_the_cause(text, message):
    with pytest.raises(oarlock.Error, match=message):
        oarlock.Model(text, combined(WEIGHTS))
