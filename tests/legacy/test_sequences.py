"""Sequence and recurrent layers, against numpy."""

import itertools

import numpy as np
import pytest

from tests.legacy.calls import LegacyError, Slot
from tests.legacy.networks import Network, assert_rows, projection, random, run_layer, sigmoid, softmax, split

X = random(9, 4)
STARTS, SUB_STARTS = [0, 3, 4, 9], [0, 2, 3, 4, 5, 9]
PLAIN, NESTED = Slot(X, STARTS), Slot(X, STARTS, SUB_STARTS)

POOLS = [
    ("seqlastins", {}, lambda rows: rows[-1]),
    ("seqlastins", dict(select_first=True), lambda rows: rows[0]),
    ("max", {}, lambda rows: rows.max(0)),
    ("average", dict(average_strategy="average"), lambda rows: rows.mean(0)),
    ("average", dict(average_strategy="sum"), lambda rows: rows.sum(0)),
    ("average", dict(average_strategy="squarerootn"), lambda rows: rows.sum(0) / len(rows) ** 0.5),
]


@pytest.mark.parametrize(("kind", "fields", "reduce"), POOLS)
def test_pooling(kind, fields, reduce):
    def pooled(starts):
        return np.array([reduce(rows) for rows in split(X, starts)])

    assert_rows(run_layer(kind, [PLAIN], bias=X[0], act="tanh", **fields), np.tanh(pooled(STARTS) + X[0]))
    assert_rows(run_layer(kind, [NESTED], **fields), pooled(STARTS))
    assert_rows(run_layer(kind, [NESTED], trans_type="seq", **fields), pooled(SUB_STARTS), [0, 2, 3, 5])
    windows = [0, 1, 3, 4, 5, 7, 9] if "select_first" in fields else [0, 2, 3, 4, 6, 8, 9]
    assert_rows(run_layer(kind, [PLAIN], seq_pool_stride=2, **fields), pooled(windows), [0, 2, 3, 6])
    assert_rows(run_layer(kind, [Slot(X, [0, 0, 9])], **fields), [[0] * 4, reduce(X)])


def test_max_index():
    expected = [first + rows.argmax(0) for first, rows in zip(STARTS, split(X, STARTS), strict=False)]
    assert_rows(run_layer("max", [PLAIN], output_max_index=True), expected)


def test_sequence_softmax():
    for slot in (Slot(X[:, :1], STARTS), Slot(X[:, :1], STARTS, SUB_STARTS)):
        expected = np.vstack([softmax(rows, 0) for rows in split(slot.value, slot.sub_starts or STARTS)])
        assert_rows(run_layer("addto", [slot], act="sequence_softmax"), expected, STARTS, slot.sub_starts)


def test_expand():
    assert_rows(run_layer("expand", [X[:3], PLAIN], bias=X[0]), X[:3].repeat(np.diff(STARTS), 0) + X[0], STARTS)
    result = run_layer("expand", [Slot(X[:5], [0, 2, 3, 5]), NESTED], trans_type="seq")
    assert_rows(result, X[:5].repeat(np.diff(SUB_STARTS), 0), STARTS, SUB_STARTS)


def test_joining_and_reshaping():
    result = run_layer("seqconcat", [PLAIN, Slot(-X[:4], [0, 1, 4, 4])])
    assert_rows(result, np.vstack([X[:3], -X[:1], X[3:4], -X[1:4], X[4:]]), [0, 4, 8, 13])
    assert_rows(run_layer("seqreshape", [PLAIN], 2), X.reshape(18, 2), [0, 6, 8, 18])


def test_cutting():
    result = run_layer("subseq", [PLAIN, Slot(ids=[1, 0, 2]), Slot(ids=[2, 1, 2])])
    assert_rows(result, X[[1, 2, 3, 6, 7]], [0, 2, 3, 5])
    firsts, lasts = np.array([[0, 2], [-1, 0], [1, -1]]), np.array([[1, 2], [0, 0], [3, 4]])
    assert_rows(run_layer("seq_slice", [PLAIN, firsts, lasts]), X[[0, 1, 2, 5, 6, 7]], [0, 2, 3, 6])
    assert_rows(run_layer("seq_slice", [PLAIN, firsts], select_first=True), X[[0, 1, 2, 2, 5, 6, 7, 8]], [0, 3, 4, 8])
    result = run_layer("seq_slice", [NESTED, np.array([[0], [0], [-1], [0], [1]])])
    assert_rows(result, X[[0, 2, 4, 5, 6]], [0, 2, 2, 5], [0, 1, 2, 3, 5])
    result = run_layer("sub_nested_seq", [NESTED, np.array([[1, 0], [0, -1], [1, -1]])])
    assert_rows(result, X[[2, 0, 1, 3, 5, 6, 7, 8]], [0, 3, 4, 8], [0, 1, 3, 4, 8])


@pytest.mark.parametrize(
    ("kind", "slots", "cause"),
    [
        ("subseq", [PLAIN, Slot(ids=[2, 0, 0]), Slot(ids=[2, 1, 1])], "outside its sequence"),
        ("seq_slice", [PLAIN, np.array([[0], [1], [0]])], "outside its sequence"),
        ("seq_slice", [PLAIN, np.array([[0], [0]])], "for each sequence"),
        ("sub_nested_seq", [NESTED, np.array([[2], [0], [0]])], "outside its sequence"),
        ("sub_nested_seq", [PLAIN, np.zeros((3, 1))], "sub-sequence starts"),
        ("expand", [X[:4], PLAIN], "one row for each sequence"),
        ("seqconcat", [PLAIN, Slot(X, [0, 9])], "sequences|broadcast"),
        ("seqreshape", [PLAIN], "fill its last row"),
        ("max", [X], "sequence starts"),
    ],
)
def test_inputs_that_do_not_fit_together(kind, slots, cause):
    with pytest.raises(LegacyError, match=cause):
        run_layer(kind, slots, 3)


def test_kmax_scores():
    expected = [[*np.argsort(-rows), -1, -1][:3] for rows in split(X[:, 0], STARTS)]
    assert_rows(run_layer("kmax_seq_score", [Slot(X[:, :1], STARTS)], beam_size=3), expected)


@pytest.mark.parametrize(("start", "length"), [(-2, 4), (1, 2), (-3, 2)])
@pytest.mark.parametrize("trainable", [False, True])
def test_context(start, length, trainable):
    before, after = max(0, -start), max(0, start + length - 1)
    padding = random(before + after, 4) * trainable
    padded = [np.vstack([padding[:before], rows, padding[before:]]) for rows in split(X, STARTS)]
    expected = [rows[t + before + start :][:length] for rows in padded for t in range(len(rows) - before - after)]
    conf = projection("context", 4, 4 * length, context_start=start, context_length=length, trainable_padding=trainable)
    assert_rows(run_layer("mixed", [PLAIN], weights=[padding] * trainable, confs=[conf]), expected, STARTS)


def test_row_conv():
    w = random(3, 4)
    expected = [(rows[t : t + 3] * w[: len(rows) - t]).sum(0) for rows in split(X, STARTS) for t in range(len(rows))]
    result = run_layer("row_conv", [PLAIN], 4, weights=[w], confs=[{"row_conv_conf": {"context_length": 3}}])
    assert_rows(result, expected, STARTS)


def test_crf_decoding_finds_the_best_of_all_paths():
    w = random(6, 4)

    def best_path(rows):
        def score(path):
            return (
                w[0, path[0]] + w[1, path[-1]] + rows[range(len(rows)), path].sum() + w[2:][path[:-1], path[1:]].sum()
            )

        return max(itertools.product(range(4), repeat=len(rows)), key=score)

    expected = [tag for rows in split(X, STARTS) for tag in best_path(rows)]
    result = run_layer("crf_decoding", [PLAIN, Slot(ids=[1] * 9)], 4, weights=[w])
    assert result.ids == expected
    assert_rows(result, np.array(expected) != 1, STARTS)


def recur(step, x, starts, reverse, state):
    """`step` takes a row and a state, and gives the next state, whose first part is the output."""
    order = slice(None, None, -1 if reverse else 1)
    runs = [
        itertools.accumulate(rows[order], lambda old, row: step(row, *old), initial=state) for rows in split(x, starts)
    ]
    return np.array([new[0] for run in runs for new in list(run)[1:][order]])


def lstm_step(z, cell, peepholes, state_activation=np.tanh):
    candidate, entry, forget, output = np.split(z, 4)
    new = np.tanh(candidate) * sigmoid(entry + peepholes[0] * cell) + cell * sigmoid(forget + peepholes[1] * cell)
    return sigmoid(output + peepholes[2] * new) * state_activation(new), new


def gru_step(z, hidden, w, gate=sigmoid):
    size = len(hidden)
    update, reset = np.split(gate(z[: 2 * size] + hidden @ w[:2].reshape(size, -1)), 2)
    return ((1 - update) * hidden + update * np.tanh(z[2 * size :] + (reset * hidden) @ w[2]),)


ZERO = np.zeros(5)
UNEVEN = [0, 3, 3, 4, 9]


@pytest.mark.parametrize("reverse", [False, True])
class TestRecurrentLayers:
    @pytest.mark.parametrize(("name", "function"), [("tanh", np.tanh), ("softsign", lambda z: z / (1 + abs(z)))])
    def test_plain(self, reverse, name, function):
        x, w, bias = random(9, 5), random(5, 5), random(5)
        expected = recur(lambda row, h: [function(row + bias + h @ w)], x, UNEVEN, reverse, [ZERO])
        result = run_layer("recurrent", [Slot(x, UNEVEN)], 5, weights=[w], bias=bias, act=name, reversed=reverse)
        assert_rows(result, expected, UNEVEN)

    def test_lstm(self, reverse):
        x, w, bias = random(9, 20), random(5, 20), random(7, 5)
        expected = recur(
            lambda row, h, c: lstm_step(row + bias[:4].ravel() + h @ w, c, bias[4:], sigmoid),
            x,
            UNEVEN,
            reverse,
            [ZERO] * 2,
        )
        fields = dict(act="tanh", active_gate_type="sigmoid", active_state_type="sigmoid", drop_rate=0.5)
        result = run_layer("lstmemory", [Slot(x, UNEVEN)], 5, weights=[w], bias=bias, reversed=reverse, **fields)
        assert_rows(result, expected / 2, UNEVEN)

    @pytest.mark.parametrize(("name", "gate"), [("sigmoid", sigmoid), ("tanh", np.tanh)])
    def test_gru(self, reverse, name, gate):
        x, w, bias = random(9, 15), random(3, 5, 5), random(15)
        expected = recur(lambda row, h: gru_step(row + bias, h, w, gate), x, UNEVEN, reverse, [ZERO])
        fields = dict(act="tanh", active_gate_type=name, reversed=reverse)
        assert_rows(
            run_layer("gated_recurrent", [Slot(x, UNEVEN)], 5, weights=[w], bias=bias, **fields), expected, UNEVEN
        )

    def test_group_of_lstm_steps(self, reverse):
        x, w, peepholes, first = random(9, 20), random(5, 20), random(3, 5), random(5)
        network = Network()
        source = network.data(20)
        with network.group(reversed=reverse) as group:
            hidden = network.memory(
                5, "h", boot_bias_parameter_name=network.parameter(first), boot_bias_active_type="tanh"
            )
            gates = network.add("addto", [network.step(source, 20), network.add("fc", [hidden], 20, weights=[w])])
            fields = dict(act="tanh", active_gate_type="sigmoid", active_state_type="tanh")
            network.add("lstm_step", [gates, network.memory(5, "c")], 5, bias=peepholes, name="h", **fields)
            network.add("get_output", ["h"], confs=[{"input_layer_argument": "state"}], name="c")
        network.gather(group, "h")
        expected = recur(
            lambda row, h, c: lstm_step(row + h @ w, c, peepholes), x, UNEVEN, reverse, [np.tanh(first), ZERO]
        )
        assert_rows(network.machine().forward(Slot(x, UNEVEN))[0], expected, UNEVEN)

    def test_group_of_gru_steps_on_ids_with_a_boot_layer(self, reverse):
        ids, table, w, first = [3, 1, 0, 2, 2, 1, 3, 0, 1], random(4, 15), random(3, 5, 5), random(3, 5)
        network = Network()
        source, boot = network.data(4), network.data(5)
        with network.group(reversed=reverse) as group:
            inputs = [
                network.project(network.step(source, 4), "table", 15, table),
                network.memory(5, "h", boot_layer_name=boot),
            ]
            network.add("gru_step", inputs, 5, weights=[w], act="tanh", active_gate_type="sigmoid", name="h")
        network.gather(group, "h")
        expected = [
            recur(lambda row, h: gru_step(row, h, w), rows, [0, len(rows)], reverse, [state])
            for rows, state in zip(split(table[ids], STARTS), first, strict=True)
        ]
        assert_rows(network.machine().forward(Slot(ids=ids, starts=STARTS), first)[0], np.vstack(expected), STARTS)


def test_nested_groups_equal_one_flat_recurrence():
    w, network = random(4, 4), Network()
    source = network.data(4)
    with network.group() as outer:
        part, carried = network.step(source, 4), network.memory(4, "last")
        with network.group() as inner:
            inputs = [network.step(part, 4), network.memory(4, "h", boot_layer_name=carried)]
            network.add("fc", inputs, 4, weights=[np.eye(4), w], act="tanh", name="h")
        steps = network.gather(inner, "h")
        network.add("seqlastins", [steps], name="last")
    every, lasts = network.machine(network.gather(outer, steps), network.gather(outer, "last")).forward(NESTED)
    expected = recur(lambda row, h: [np.tanh(row + h @ w)], X, STARTS, False, [np.zeros(4)])
    assert_rows(every, expected, STARTS, SUB_STARTS)
    assert_rows(lasts, expected[np.array(SUB_STARTS[1:]) - 1], [0, 2, 3, 5])


def test_a_group_attends_to_a_static_sequence():
    keys, key_starts, scales = random(7, 4), [0, 4, 6, 7], random(3, 1)
    network = Network()
    queries, encoded, scale = network.data(4), network.data(4), network.data(1)
    with network.group() as group:
        static = network.memory(4, boot_layer_name=encoded)
        scores = network.add("dot_prod", [network.add("expand", [network.step(queries, 4), static]), static])
        weighted = network.add("scaling", [network.add("addto", [scores], act="sequence_softmax"), static])
        context = network.add("average", [weighted], average_strategy="sum")
        scaled = network.add("scaling", [network.step(scale, 1), context])
    network.gather(group, scaled)
    parts = zip(split(X, STARTS), split(keys, key_starts), scales, strict=True)
    expected = np.vstack([softmax(rows @ own.T) @ own * factor for rows, own, factor in parts])
    assert_rows(network.machine().forward(PLAIN, Slot(keys, key_starts), scales)[0], expected, STARTS)


@pytest.mark.parametrize("directions", [[True, True], [False, True], [True, False]])
def test_two_dimensional_lstm(directions):
    x, w, bias = random(2, 10, 3, 4), random(2, 10), random(9, 2)
    network = Network()
    conf = dict.fromkeys(["stride_x", "stride_y", "block_x", "block_y"], 1) | dict(
        channels=10, img_size_y=3, img_size_x=4
    )
    conf |= dict.fromkeys(["padding_x", "padding_y", "output_x", "output_y"], 0)
    patches = network.add("blockexpand", [network.data(120)], confs=[{"block_expand_conf": conf}])
    fields = dict(act="tanh", active_gate_type="sigmoid", active_state_type="tanh", directions=directions)
    network.add("mdlstmemory", [patches], 2, weights=[w], bias=bias, **fields)

    flipped = [axis for axis, forward in enumerate(directions, 1) if not forward]
    cells = np.flip(x.transpose(0, 2, 3, 1), flipped)
    h, c = np.zeros((2, 2, 4, 5, 2))  # The extra row and column, at index -1, stay zero.
    for n, i, j in np.ndindex(2, 3, 4):
        z = (cells[n, i, j] + (h[n, i - 1, j] + h[n, i, j - 1]) @ w).reshape(5, 2) + bias[:5]
        above, beside = c[n, i - 1, j], c[n, i, j - 1]
        kept = above * sigmoid(z[2] + above * bias[6]) + beside * sigmoid(z[3] + beside * bias[7])
        c[n, i, j] = kept + np.tanh(z[0]) * sigmoid(z[1] + (above + beside) * bias[5])
        h[n, i, j] = np.tanh(c[n, i, j]) * sigmoid(z[4] + c[n, i, j] * bias[8])
    assert_rows(network.machine().forward(x)[0], np.flip(h[:, :3, :4], flipped).reshape(-1, 2), [0, 12, 24])
