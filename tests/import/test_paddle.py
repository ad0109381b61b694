"""The Paddle importer's own rules. tests/parity compares its operators with PaddlePaddle's."""

import numpy as np
import oarlock
import pytest

from tests.support.paddle_files import (
    DENSE,
    DENSE_OPERATORS,
    PARAMETERS,
    WEIGHTS,
    X,
    assert_is_dense_layer,
    graph,
    operator,
)


def run_one(kind, x, y=None, **attributes):
    inputs = {"X": x} if y is None else {"X": x, "Y": y}
    node = operator(kind, {slot: slot for slot in inputs}, {"Out": "out"}, **attributes)
    model = oarlock.Model(graph([node], {slot: array.shape for slot, array in inputs.items()}, ["out"]))
    return model.run({slot: array.astype(np.float32) for slot, array in inputs.items()})["out"]


def test_declared_sizes_are_shown_but_only_the_rank_is_required():
    model = oarlock.Model(DENSE, PARAMETERS)
    assert tuple(model.inputs[0].shape) == (None, 2, 3)
    np.testing.assert_array_equal(model.run({"x": X.reshape(4, 6, 1)})["y"], model.run({"x": X})["y"])
    with pytest.raises(oarlock.InvalidArgumentError, match="'x'"):
        model.run({"x": X.reshape(4, 6)})


def test_a_wrong_width_never_moves_into_the_batch():
    model = oarlock.Model(DENSE, PARAMETERS)
    with pytest.raises(oarlock.InvalidArgumentError, match="MatMul.*12.*6"):
        model.run({"x": X.reshape(2, 4, 3)})
    assert_is_dense_layer(model)


def test_ports_are_in_the_order_of_their_columns():
    operators = [operator("relu", {"X": name}, {"Out": name.upper()}) for name in "ba"]
    model = oarlock.Model(graph(operators, {"b": (1,), "a": (1,)}, ["B", "A"]))
    assert [port.name for port in [*model.inputs, *model.outputs]] == ["b", "a", "B", "A"]


def test_a_variable_can_be_written_twice():
    operators = [operator("scale", {"X": "x"}, {"Out": "x"}, scale=factor) for factor in (2.0, 3.0)]
    assert oarlock.Model(graph(operators, {"x": (1,)}, ["x"])).run({"x": np.ones(1, np.float32)})["x"] == 6


def test_one_error_lists_everything_unsupported_and_inner_outputs_avoid_it():
    operators = [
        *DENSE_OPERATORS,
        operator("relu", {"X": "y"}, {"Out": "a"}, novel_setting=1),
        operator("relu", {"X": "y", "Extra": "y"}, {"Out": "b"}),
        operator("relu", {"X": "y"}, {"Out": "c"}, fuse_relu=True),
        operator("first_novelty", {"X": "a"}, {"Out": "d"}),
        operator("second\x1b", {"X": "d"}, {"Out": "e"}),
        operator("dropout", {"X": "y"}, {"Out": "dropped", "Mask": "mask"}),
    ]
    source = graph(operators, {"x": (-1, 2, 3)}, ["b", "c", "e", "mask"], WEIGHTS)
    with pytest.raises(oarlock.UnsupportedError) as caught:
        oarlock.Model(source, PARAMETERS)
    for part in ["novel_setting", "Extra", "fuse_relu", "'first_novelty' at node 'd'", "second", "output 'mask'"]:
        assert part in str(caught.value)
    assert "\x1b" not in str(caught.value)
    assert_is_dense_layer(oarlock.Model(source, PARAMETERS, outputs=["product", "y"]))
    with pytest.raises(oarlock.InvalidArgumentError, match="no tensor named 'z'"):
        oarlock.Model(source, PARAMETERS, outputs=["z"])


@pytest.mark.parametrize(
    ("kind", "attributes", "cause"),
    [
        ("softmax", {"axis": "last"}, "axis must hold integers"),
        ("softmax", {"axis": 7}, "axis"),
        ("pool2d", {"ksize": [2]}, "2 entries"),
        ("pool2d", {"ksize": [2, 2], "strides": [0, 1]}, "strides"),
        ("mul", {}, "input Y is missing"),
    ],
)
def test_a_malformed_operator_is_named(kind, attributes, cause):
    with pytest.raises(oarlock.InvalidModelError, match=f"'{kind}' at node 'out'.*{cause}"):
        run_one(kind, np.ones((1, 1, 4, 4)), **attributes)


class TestWhatOnlyOlderPaddleRuns:
    def test_trailing_axes_of_one_hang_over(self):
        x, y = np.arange(12).reshape(2, 2, 3), np.array([[10], [20], [30]])
        np.testing.assert_array_equal(run_one("elementwise_add", x, y, axis=2), x + y.T)

    def test_a_scale_sets_only_the_size(self):
        # 5 * 1.5 gives 7 columns, and column i comes from floor(i * 5 / 7).
        x = np.arange(5).reshape(1, 1, 1, 5)
        assert run_one("nearest_interp", x, scale=1.5, align_corners=False).ravel().tolist() == [0, 0, 1, 2, 2, 3, 4]

    def test_pad2d_lists_rows_first(self):
        x = np.arange(12).reshape(1, 1, 3, 4)
        expected = np.pad(x, [(0, 0), (0, 0), (1, 0), (2, 3)], "edge")
        np.testing.assert_array_equal(run_one("pad2d", x, paddings=[1, 0, 2, 3], mode="edge"), expected)

    def test_hard_swish_has_settings(self):
        x = np.linspace(-5, 5, 21)
        actual = run_one("hard_swish", x, threshold=4.0, scale=5.0, offset=1.0)
        np.testing.assert_allclose(actual, x * np.clip(x + 1, 0, 4) / 5, atol=1e-6)
