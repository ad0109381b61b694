"""The operators that PaddlePaddle 2.6 and 3 do not run, against numpy written from Paddle-Lite's definitions."""

import numpy as np
import oarlock
import pytest

from tests.support.paddle_files import combined, graph, operator

RANDOM = np.random.default_rng(0)
HEIGHTS, WIDTHS = [3, 1, 4], [2, 5, 4]


def noise(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def texts(lengths, width):
    return [noise(length, width) for length in lengths]


def pack(parts):
    return oarlock.Sequences(np.concatenate(parts), [np.cumsum([0, *map(len, parts)])])


def columns(maps):
    return [one.reshape(-1, 1) for one in maps]


def check(kind, inputs, expected, weights=None, output="Out", unread=(), **attributes):
    """A list of arrays stands for sequences. An input whose name ends in a digit is one of several in its slot."""
    weights = weights or {}
    fed = {name: pack(value) if isinstance(value, list) else value for name, value in inputs.items()}
    slots = {}
    for name in inputs | weights:
        slots.setdefault(name.rstrip("01"), []).append(name)
    sequences = [name for name, value in (inputs | {"y": expected}).items() if isinstance(value, list)]
    shapes = {name: np.asarray(value).shape for name, value in fed.items()}
    content = graph(
        [operator(kind, slots, {slot: slot for slot in unread} | {output: "y"}, **attributes)],
        shapes,
        ["y"],
        weights,
        sequences,
    )
    for device in ["cpu", "reference"]:
        actual = oarlock.Model(content, combined(weights) or None, device=device).run(fed)["y"]
        wanted = pack(expected) if isinstance(expected, list) else expected
        np.testing.assert_allclose(np.asarray(actual), np.asarray(wanted), atol=1e-5, rtol=1e-5)
        assert getattr(actual, "offsets", None) == getattr(wanted, "offsets", None)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_match_matrix():
    x, y, w = texts(HEIGHTS, 4), texts(WIDTHS, 4), noise(4, 3, 4)
    maps = [np.einsum("id,dte,je->tij", left, w, right) for left, right in zip(x, y, strict=True)]
    check("match_matrix_tensor", {"X": x, "Y": y}, columns(maps), {"W": w}, dim_t=3)


def maps_of_pairs(channels):
    maps = [noise(channels, *size) for size in zip(HEIGHTS, WIDTHS, strict=True)]
    return maps, {"X": columns(maps), "ROW": texts(HEIGHTS, 1), "COLUMN": texts(WIDTHS, 1)}


def test_convolution_of_maps():
    (maps, inputs), w = maps_of_pairs(2), noise(3, 2, 3, 2)
    padded = [np.pad(one, [(0, 0), (1, 1), (1, 0)]) for one in maps]
    windows = [np.lib.stride_tricks.sliding_window_view(one, (3, 2), (1, 2))[:, ::2] for one in padded]
    expected = columns(np.einsum("cyxij,ocij->oyx", one, w) for one in windows)
    sizes = {"InputChannel": 2, "OutputChannel": 3, "KernelH": 3, "KernelW": 2, "StrideH": 2, "StrideW": 1}
    check("var_conv_2d", inputs, expected, {"W": w.reshape(3, -1)}, **sizes)


def test_averages_of_the_largest():
    (maps, inputs), counts = maps_of_pairs(2), [1, 3, 7]
    averages = [np.stack([np.sort(one)[..., -k:].sum(-1) / k for k in counts], -1) for one in maps]
    expected = [one.transpose(1, 0, 2).reshape(-1, 6) for one in averages]
    check("sequence_topk_avg_pooling", inputs, expected, channel_num=2, topks=counts)


def test_search_gru():
    x, wi, wh = texts(HEIGHTS, 4), noise(3, 5, 4), noise(3, 5, 5)

    def run(rows):
        h = np.zeros(5)
        for row in rows:
            (n, r, z), (hn, hr, hz) = wi @ row, wh @ h
            h = sigmoid(z + hz) * h + (1 - sigmoid(z + hz)) * np.tanh(n + sigmoid(r + hr) * hn)
            yield h

    expected = [np.stack(list(run(rows))) for rows in x]
    check("search_grnn", {"X": x}, expected, {"Wi": wi, "Wh": wh}, num_input=4, num_hidden=5)


def test_padding():
    x = texts(HEIGHTS, 3)
    padded = [np.pad(one, [(0, 4 - len(one)), (0, 0)]) for one in x]
    marks = [np.where(np.arange(4) < len(one), 0, 7).astype(np.float32)[:, None] for one in x]
    slots = ["Out_emb_padding", "Out_new", "Out_padding"]
    check("search_group_padding", {"X": x}, padded, output="Out_emb_padding", unread=slots, pad_id=7)
    check("search_group_padding", {"X": x}, marks, output="Out_padding", unread=slots, pad_id=7)
    check("search_seq_depadding", {"Pad": padded, "Src": texts(HEIGHTS, 1)}, x)
    scores = texts([2] * 6, 4)
    masked = [np.where(marks[i % 3].T == 7, -9, one) for i, one in enumerate(scores)]
    check("attention_padding_mask", {"X": scores, "Y": marks}, masked, pad_id=7, mask=-9.0)


def test_layers_on_rows():
    x, y, w, b = texts([3, 3], 4), texts([2, 2], 4), noise(5, 4), noise(5)
    for kind in ["search_fc", "search_seq_fc"]:
        check(kind, {"X": x}, [one @ w.T + b for one in x], {"W": w, "b": b}, out_size=5)
    check("search_seq_softmax", {"X": x}, [np.exp(one) / np.exp(one).sum(1, keepdims=True) for one in x])
    products = [left @ right.T / 2 for left, right in zip(x, y, strict=True)]
    check("search_aligned_mat_mul", {"X": x, "Y": y}, products, transpose_Y=True, alpha=0.5)
    pooled = np.stack([[*left.sum(0), *right.max(0)] for left, right in zip(x, y, strict=True)])
    check("sequence_pool_concat", {"X0": x, "X1": y}, pooled, pooltype=["SUM", "MAX"])


@pytest.mark.parametrize(("number", "function"), [(1, np.add), (2, np.subtract), (3, np.multiply)])
def test_sequence_arithmetic(number, function):
    x, y = texts(HEIGHTS, 2), texts(WIDTHS, 2)
    expected = [np.concatenate([function(a[: len(b)], b[: len(a)]), a[len(b) :]]) for a, b in zip(x, y, strict=True)]
    check("sequence_arithmetic", {"X": x, "Y": y}, expected, op_type=number)


def test_elementwise():
    x, y, scale = noise(2, 3, 4, 5), noise(2, 3, 4, 5), noise(2, 3)
    check("negative", {"X": x}, -x)
    check("relu_clipped", {"X": x}, x.clip(0, 0.5), Relu_clipped_coef=0.5)
    check("power", {"X": x}, (2 * x + 1) ** 2, scale=2.0, shift=1.0, power=2.0)
    check("axpy", {"X": x, "Scale": scale, "Bias": y}, scale[..., None, None] * x + y)
    check("fusion_elementwise_sub_activation", {"X": x, "Y": y}, np.maximum(x - y, 0), act_type="relu", axis=-1)


def test_first_versions():
    x, ids = noise(2, 3, 4, 5), np.array([[2], [0]], np.float32)
    check("expand_as", {"X": x, "target_tensor": noise(4, 3, 4, 15)}, np.tile(x, [2, 1, 1, 3]))
    check("one_hot", {"X": ids}, np.eye(4)[[2, 0]], depth=4)
    for mode in ["constant", "reflect", "edge"]:
        check("pad2d", {"X": x}, np.pad(x, [(0, 0), (0, 0), (1, 2), (0, 3)], mode), paddings=[1, 2, 0, 3], mode=mode)


def test_caffe_boxes():
    priors, variances, locations = np.sort(noise(6, 4)), noise(6, 4) / 4, noise(2, 6, 4)
    inputs = {"Loc": locations.reshape(2, -1), "Prior": np.stack([priors, variances]).reshape(1, 2, -1)}
    deltas, sizes = locations * variances, priors[:, 2:] - priors[:, :2]
    centres, halves = priors[:, :2] + sizes * (0.5 + deltas[..., :2]), sizes * np.exp(deltas[..., 2:]) / 2
    for code, boxes in {
        "corner": priors + deltas,
        "corner_size": priors + deltas * np.tile(sizes, 2),
        "center_size": np.concatenate([centres - halves, centres + halves], -1),
    }.items():
        check("decode_bboxes", inputs, boxes.reshape(2, -1), output="Bbox", code_type=code)


def test_random_numbers_have_their_distribution():
    def draw(kind, **attributes):
        content = graph([operator(kind, {}, {"Out": "y"}, shape=[100, 100], **attributes)], {}, ["y"])
        return oarlock.Model(content).run({})["y"]

    uniform, normal = draw("uniform_random", min=2.0, max=4.0), draw("gaussian_random", mean=1.0, std=3.0)
    assert 2 <= uniform.min() < 2.1 and 3.9 < uniform.max() <= 4
    np.testing.assert_allclose([normal.mean(), normal.std()], [1, 3], atol=0.3)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (noise(3, 1), "must be an oarlock.Sequences"),
        (oarlock.Sequences(noise(3, 1), [[0, 1], [0, 3]]), "1-level offsets"),
        *((oarlock.Sequences(noise(3, 1), [bad]), "must rise from 0") for bad in ([0, 4], [1, 3], [0, 2, 1, 3])),
    ],
)
def test_wrong_offsets_are_refused(value, message):
    model = oarlock.Model(
        graph([operator("sequence_pool", {"X": "x"}, {"Out": "y"})], {"x": (-1, 1)}, ["y"], {}, ["x"])
    )
    assert [(port.name, port.levels) for port in model.inputs] == [("x", 1)]
    with pytest.raises(oarlock.InvalidArgumentError, match=message):
        model.run({"x": value})


@pytest.mark.parametrize("rows", [1, 3])
def test_cosine_similarity(rows):
    x, y = noise(3, 5), noise(rows, 5)
    cosines = (x * y).sum(1) / np.linalg.norm(x, axis=1) / np.linalg.norm(y, axis=1)
    check("cos_sim", {"X": x, "Y": y}, cosines[:, None], unread=("XNorm", "YNorm"))


def test_memory_helper_changes_nothing():
    x = texts(HEIGHTS, 4)
    check("rnn_memory_helper", {"X": x}, x, dtype=5)
