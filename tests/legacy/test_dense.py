"""Dense, mixed and arithmetic layers, against numpy."""

import numpy as np
import pytest

from tests.legacy.calls import LegacyError, Slot
from tests.legacy.networks import assert_rows, projection, random, run_layer, sigmoid, softmax

X, Y, COLUMN = random(3, 6), random(3, 6, seed=1), random(3, 1)
W, BIAS, ROW = random(6, 4), random(4), random(6)
SPARSE = np.where(X > 0.1, X, 0) * [[1], [0], [1]]


def norm(x):
    return np.linalg.norm(x, axis=-1, keepdims=True)


ACTIVATIONS = {
    "linear": lambda x: x,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "stanh": lambda x: 1.7159 * np.tanh(2 * x / 3),
    "relu": lambda x: np.maximum(x, 0),
    "brelu": lambda x: np.clip(x, 0, 24),
    "softrelu": lambda x: np.log1p(np.exp(np.clip(x, -40, 40))),
    "softsign": lambda x: x / (1 + abs(x)),
    "softmax": softmax,
    "abs": abs,
    "square": np.square,
    "sqrt": np.sqrt,
    "exponential": np.exp,
    "log": np.log,
    "reciprocal": np.reciprocal,
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(name):
    x = 50 * (abs(X) if name in ("sqrt", "log") else X)
    assert_rows(run_layer("addto", [x], 6, act=name), ACTIVATIONS[name](x.astype(float)))


def test_fc_sums_its_inputs_and_scales_for_dropout():
    result = run_layer("fc", [X, COLUMN], 4, weights=[W, W[:1]], bias=BIAS, act="tanh", drop_rate=0.25)
    assert_rows(result, np.tanh(X @ W + COLUMN @ W[:1] + BIAS) * 0.75)


@pytest.mark.parametrize(("kind", "x"), [(None, X), ("values", SPARSE), ("binary", (SPARSE != 0) * 1.0)])
def test_layers_that_take_sparse_rows(kind, x):
    slots = [Slot(x, sparse=kind)]
    assert_rows(run_layer("fc", slots, 4, weights=[W]), x @ W)
    assert_rows(run_layer("mixed", slots, 4, weights=[W.T], confs=[projection("trans_fc", 6, 4)]), x @ W)
    assert_rows(run_layer("addto", slots, 6), x)
    pairs = sum(x[:, i] * x[:, j] * (W[i] @ W[j]) for i in range(6) for j in range(i))
    assert_rows(run_layer("factorization_machine", slots, 1, weights=[W], factor_size=4), pairs)


def test_selective_fc():
    mask = np.array([[1, 0, 1, 0], [0, 0, 0, 1], [1, 1, 1, 1]])
    slots = [X, Slot(mask, sparse="binary")]
    assert_rows(
        run_layer("selective_fc", slots, 4, weights=[W.T], bias=BIAS, act="sigmoid"), sigmoid(X @ W + BIAS) * mask
    )
    powers = np.exp(X @ W) * mask
    assert_rows(
        run_layer("selective_fc", slots, 4, weights=[W.T], act="softmax"), powers / powers.sum(1, keepdims=True)
    )
    assert_rows(run_layer("selective_fc", [X], 4, weights=[W.T], has_selected_colums=False), X @ W)


T, KEYS, KERNELS, STATS = random(4, 6, 2), random(3, 4, 6), random(3, 3), random(5, 6)
SLICES = [dict(start=4, end=6), dict(start=0, end=1)]
DOT_MUL = dict(type="dot_mul", input_indices=[0, 1], output_size=6, dotmul_scale=2)


def mixed(kind, size, weight=None, **fields):
    return dict(size=size, weights=[weight], confs=[projection(kind, 6, size, **fields)])


FORMULAS = [
    ("addto", [X, Y], dict(size=6, bias=ROW), X + Y + ROW),
    ("concat", [X, COLUMN], dict(act="tanh"), np.tanh(np.hstack([X, COLUMN]))),
    ("tensor", [X, Y[:, :2]], dict(size=4, weights=[T], bias=BIAS), np.einsum("ni,kij,nj->nk", X, T, Y[:, :2]) + BIAS),
    ("prelu", [X], dict(weights=[ROW[:3]], partial_sum=2), np.where(X > 0, X, X * ROW[:3].repeat(2))),
    ("prelu", [X], dict(weights=[ROW], partial_sum=1), np.where(X > 0, X, X * ROW)),
    ("clip", [X], dict(confs=[{"clip_conf": dict(min=-0.2, max=0.5)}]), X.clip(-0.2, 0.5)),
    ("slope_intercept", [X], dict(slope=2, intercept=-3), 2 * X - 3),
    ("scale_shift", [X], dict(weights=[[2]], bias=[5]), 2 * X + 5),
    ("scaling", [COLUMN, X], {}, COLUMN * X),
    ("power", [COLUMN, abs(X)], {}, abs(X) ** COLUMN),
    ("interpolation", [COLUMN, X, Y], {}, COLUMN * X + (1 - COLUMN) * Y),
    ("convex_comb", [X[:, :4], KEYS], dict(size=6), np.einsum("nk,nkd->nd", X[:, :4], KEYS)),
    ("cos", [X, Y], dict(cos_scale=5), 5 * (X / norm(X) * Y / norm(Y)).sum(1)),
    ("cos", [X, Y[:1]], dict(cos_scale=1), X / norm(X) @ (Y[0] / norm(Y[0]))),
    ("cos_vm", [X, KEYS], dict(size=4, cos_scale=1), np.einsum("nd,nkd->nk", X / norm(X), KEYS / norm(KEYS))),
    ("dot_prod", [X, Y], {}, (X * Y).sum(1)),
    ("out_prod", [X, KERNELS], dict(size=18), np.einsum("ni,nj->nij", X, KERNELS)),
    ("l2_distance", [X, Y], {}, norm(X - Y)),
    ("multiplex", [Slot(ids=[1, 0, 1]), X, Y], dict(size=6), [Y[0], X[1], Y[2]]),
    ("conv_shift", [X, KERNELS], {}, sum(np.roll(X, 1 - j, 1) * KERNELS[:, [j]] for j in range(3))),
    ("sum_to_one_norm", [abs(X)], {}, abs(X) / abs(X).sum(1, keepdims=True)),
    ("row_l2_norm", [X], {}, X / norm(X)),
    ("data_norm", [X], dict(size=6, weights=[STATS], data_norm_strategy="min-max"), (X - STATS[0]) * STATS[1]),
    ("data_norm", [X], dict(size=6, weights=[STATS], data_norm_strategy="z-score"), (X - STATS[2]) * STATS[3]),
    ("data_norm", [X], dict(size=6, weights=[STATS], data_norm_strategy="decimal-scaling"), X * STATS[4]),
    ("trans", [X], {}, X.T),
    ("resize", [X], dict(size=2), X.reshape(9, 2)),
    ("featmap_expand", [X], dict(num_filters=2), np.tile(X, 2)),
    ("featmap_expand", [X], dict(num_filters=2, user_arg="as_col_vec"), X.repeat(2, 1)),
    ("print", [X], {}, X),
    ("mixed", [X], mixed("fc", 4, W) | dict(bias=BIAS), X @ W + BIAS),
    ("mixed", [Slot(ids=[5, -1, 0])], mixed("table", 4, W), [W[5], [0] * 4, W[0]]),
    ("mixed", [X], mixed("identity_offset", 2, offset=3), X[:, 3:5]),
    ("mixed", [X], mixed("identity_offset", 9, offset=1), np.pad(X, [(0, 0), (1, 2)])),
    ("mixed", [X], mixed("slice", 3, slices=SLICES), X[:, [4, 5, 0]]),
    ("mixed", [X], mixed("dot_mul", 6, ROW), X * ROW),
    ("mixed", [X], mixed("scaling", 6, [3]), X * 3),
    ("mixed", [X, Y], mixed("identity", 6) | dict(operator_confs=DOT_MUL), X + 2 * X * Y),
    (
        "concat2",
        [X, Y],
        dict(weights=[W], confs=[projection("fc", 6, 4), projection("identity", 6, 6)], bias=random(10)),
        np.hstack([X @ W, Y]) + random(10),
    ),
]


@pytest.mark.parametrize(("kind", "slots", "fields", "expected"), FORMULAS, ids=[case[0] for case in FORMULAS])
def test_formula(kind, slots, fields, expected):
    assert_rows(run_layer(kind, slots, **fields), expected)


@pytest.mark.parametrize("count", [None, 3])
def test_maxid(count):
    result = run_layer("maxid", [X], beam_size=count)
    assert result.value is None
    assert result.ids == np.argsort(-X)[:, : count or 1].ravel().tolist()
    np.testing.assert_array_equal(result.prob, -np.sort(-X)[:, : count or 1])


def test_eos_id():
    assert run_layer("eos_id", [Slot(ids=[3, 1, 3])], eos_id=3).ids == [1, 0, 1]


def test_sampling_follows_the_probabilities():
    counts = np.bincount(run_layer("sampling_id", [np.tile([0.2, 0, 0.7, 0.1], (4000, 1))]).ids)
    assert counts[1] == 0
    np.testing.assert_allclose(counts / 4000, [0.2, 0, 0.7, 0.1], atol=0.03)


@pytest.mark.parametrize("choice", [-1, 2])
def test_multiplex_refuses_an_id_with_no_input(choice):
    with pytest.raises(LegacyError, match="names an input"):
        run_layer("multiplex", [Slot(ids=[1, choice, 0]), X, Y], 6)
