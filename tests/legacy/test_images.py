"""Image and detection layers, against numpy loops."""

import math

import numpy as np
import pytest

from tests.legacy.calls import Slot
from tests.legacy.networks import (
    Network,
    assert_rows,
    conv_conf,
    image_conf,
    pool_conf,
    projection,
    random,
    run_layer,
    softmax,
)

X = random(2, 4, 6, 7)
VOLUME = random(2, 2, 3, 4, 5)
IMAGE = {"image_conf": image_conf(X.shape)}


def taps(size, kernel, stride, padding, dilation=(1, 1, 1)):
    """Each position of a grid of `size`, each tap of the kernel, and the position that the tap reaches."""
    for place in np.ndindex(*size):
        for tap in np.ndindex(*kernel):
            yield place, tap, tuple(np.array(place) * stride - padding + np.array(tap) * dilation[: len(tap)])


def inside(place, size):
    return all(0 <= index < limit for index, limit in zip(place, size, strict=True))


def convolve(x, w, stride, padding, groups=1, dilation=(1, 1, 1), rounding=np.floor):
    extent = (np.array(w.shape[2:]) - 1) * dilation[: x.ndim - 2] + 1
    size = rounding((x.shape[2:] + 2 * np.array(padding) - extent) / stride).astype(int) + 1
    y = np.zeros((len(x), len(w), *size))
    for place, tap, source in taps(size, w.shape[2:], stride, padding, dilation):
        if inside(source, x.shape[2:]):
            pixels, weights = (
                x[(..., *source)].reshape(len(x), groups, -1),
                w[(..., *tap)].reshape(groups, -1, w.shape[1]),
            )
            y[(..., *place)] += np.einsum("ngc,gfc->ngf", pixels, weights).reshape(len(x), -1)
    return y


def deconvolve(x, w, stride, padding, groups=1):
    size = (np.array(x.shape[2:]) - 1) * stride + w.shape[2:] - 2 * np.array(padding)
    y = np.zeros((len(x), w.shape[1] * groups, *size))
    for place, tap, target in taps(x.shape[2:], w.shape[2:], stride, padding):
        if inside(target, size):
            pixels, weights = (
                x[(..., *place)].reshape(len(x), groups, -1),
                w[(..., *tap)].reshape(groups, -1, w.shape[1]),
            )
            y[(..., *target)] += np.einsum("ngc,gcf->ngf", pixels, weights).reshape(len(x), -1)
    return y


def pool(x, reduce, kernel, stride, padding):
    size = np.ceil((x.shape[2:] + 2 * np.array(padding) - kernel) / stride).astype(int) + 1
    y = np.zeros((*x.shape[:2], *size))
    for place in np.ndindex(*size):
        corner = np.array(place) * stride - padding
        ranges = [slice(max(first, 0), first + extent) for first, extent in zip(corner, kernel, strict=True)]
        window = x[(..., *ranges)]
        y[(..., *place)] = reduce(window.reshape(*x.shape[:2], -1))
    return y


def maximum(windows):
    return windows.max(-1, initial=np.finfo(np.float32).min)


@pytest.mark.parametrize("kind", ["exconv", "cudnn_conv", "mkldnn_conv"])
@pytest.mark.parametrize("caffe_mode", [True, False])
def test_convolution(kind, caffe_mode):
    w, bias = random(6, 2, 3, 2), random(6)
    conf = {"conv_conf": conv_conf(X.shape, (3, 2), (2, 3), (1, 0), 2, dilation=2, caffe_mode=caffe_mode)}
    result = run_layer(kind, [X], weights=[w], confs=[conf], bias=bias, num_filters=6, shared_biases=True, act="relu")
    expected = convolve(X, w, (2, 3), (1, 0), 2, (1, 2), np.floor if caffe_mode else np.ceil)
    assert_rows(result, np.maximum(expected + bias[:, None, None], 0))


def test_convolution_of_two_inputs_with_a_bias_for_each_element():
    weights, bias = [random(3, 4, 3, 3, seed=seed) for seed in (1, 2)], random(3, 6, 7)
    conf = {"conv_conf": conv_conf(X.shape, (3, 3), (1, 1), (1, 1))}
    result = run_layer("exconv", [X, X * X], weights=weights, confs=[conf] * 2, bias=bias, num_filters=3)
    assert_rows(result, convolve(X, weights[0], 1, 1) + convolve(X * X, weights[1], 1, 1) + bias)


def test_transposed_convolution():
    w, conf = random(4, 3, 3, 2), conv_conf(X.shape, (3, 2), (2, 1), (1, 0), 2)
    result = run_layer("exconvt", [X], weights=[w], confs=[{"conv_conf": conf}], num_filters=6)
    assert_rows(result, deconvolve(X, w, (2, 1), (1, 0), 2))


def test_three_dimensions():
    window = (2, 3, 2), (1, 2, 2), (0, 1, 1)
    w, confs = random(3, 2, *window[0]), [{"conv_conf": conv_conf(VOLUME.shape, *window)}]
    assert_rows(
        run_layer("conv3d", [VOLUME], weights=[w], confs=confs, num_filters=3), convolve(VOLUME, w, *window[1:])
    )
    result = run_layer("deconv3d", [VOLUME], weights=[np.moveaxis(w, 1, -1)], confs=confs, num_filters=3)
    assert_rows(result, deconvolve(VOLUME, w.swapaxes(0, 1), *window[1:]))
    confs = [{"pool_conf": pool_conf("avg-projection", VOLUME.shape, (2, 3, 3), *window[1:])}]
    expected = pool(VOLUME, lambda values: values.mean(-1), (2, 3, 3), *window[1:])
    assert_rows(run_layer("pool3d", [VOLUME], confs=confs, act="tanh"), np.tanh(expected))


@pytest.mark.parametrize(
    ("kind", "function", "shape"), [("conv", convolve, (3, 4, 2, 2)), ("convt", deconvolve, (4, 3, 2, 2))]
)
def test_convolution_in_a_mixed_layer(kind, function, shape):
    w, own, bias = random(*shape), random(2, *shape), random(3)
    fields = dict(conv_conf=conv_conf(X.shape, (2, 2), (2, 2), (0, 0)), num_filters=3)
    operator = dict(type=kind, input_indices=[0, 1], output_size=0, **fields)
    confs = [projection(kind, 0, 0, **fields)]
    result = run_layer(
        "mixed", [X, own], weights=[w], confs=confs, operator_confs=operator, bias=bias, shared_biases=True
    )
    assert_rows(result, [function(X[[n]], w + own[n], 2, 0)[0] + bias[:, None, None] for n in range(2)])


@pytest.mark.parametrize("window", [((3, 2), (2, 2), (1, 0)), ((6, 7), (1, 1), (0, 0)), ((3, 3), (2, 2), (1, 1))])
def test_pooling(window):
    for kind, excludes, reduce in [
        ("max-projection", None, maximum),
        ("avg-projection", None, lambda values: values.mean(-1)),
        ("avg-projection", False, lambda values: values.sum(-1) / math.prod(window[0])),
    ]:
        conf = pool_conf(kind, X.shape, *window, exclude_mode=excludes)
        expected = pool(X, reduce, *window)
        assert_rows(run_layer("pool", [X], confs=[{"pool_conf": conf}], act="relu", drop_rate=0.5), expected)
        assert_rows(run_layer("mixed", [X], confs=[projection("pool", 0, 0, pool_conf=conf)]), expected)


def test_a_max_pool_window_that_holds_no_pixel():
    window = (2, 2), (2, 2), (1, 1)
    confs = [{"pool_conf": pool_conf("max-projection", X.shape, *window)}]
    assert_rows(run_layer("pool", [X], confs=confs), pool(X, maximum, *window))


@pytest.mark.parametrize(("kind", "reduce"), [("max-projection", maximum), ("avg-projection", lambda v: v.mean(-1))])
def test_spatial_pyramid(kind, reduce):
    x = random(2, 3, 6, 10)
    conf = dict(image_conf=image_conf(x.shape), pool_type=kind, pyramid_height=2)
    levels = [pool(x, reduce, size, size, 0).reshape(2, -1) for size in [(6, 10), (3, 5)]]
    assert_rows(run_layer("spp", [x], confs=[{"spp_conf": conf}]), np.hstack(levels))


def test_upsample_undoes_a_max_pool():
    x, network = X[..., :6], Network()
    conf = pool_conf("max-pool-with-mask", x.shape, (2, 2), (2, 2), (0, 0))
    pooled = network.add("pool", [network.data(x[0].size)], confs=[{"pool_conf": conf}])
    network.add("upsample", [pooled, pooled], confs=[{"upsample_conf": {"image_conf": image_conf((2, 4, 3, 3))}}])
    largest = pool(x, maximum, (2, 2), 2, 0).repeat(2, 2).repeat(2, 3)
    assert_rows(network.machine().forward(x)[0], np.where(x == largest, x, 0))


@pytest.mark.parametrize("x", [X, X[..., :1, :1]])
@pytest.mark.parametrize("is_global", [None, False])
def test_batch_norm(x, is_global):
    scale, mean, variance, shift = stored = random(4, 4, 1, 1)
    if is_global is False:
        mean, variance = x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3), keepdims=True)
    fields = dict(weights=stored[:3], bias=shift, confs=[{"image_conf": image_conf(x.shape)}], epsilon=0.01)
    expected = scale * (x - mean) / np.sqrt(np.maximum(variance, 0) + 0.01) + shift
    assert_rows(
        run_layer("batch_norm", [x] * 3, act="relu", use_global_stats=is_global, **fields), np.maximum(expected, 0)
    )


@pytest.mark.parametrize("size", [3, 4])
def test_norms_across_channels(size):
    def confs(kind):
        return [{"norm_conf": dict(norm_type=kind, size=size, scale=0.3, pow=0.75, output_x=7, **image_conf(X.shape))}]

    firsts = np.arange(4) - (size - 1) // 2
    sums = np.stack([(X[:, max(first, 0) : first + size] ** 2).sum(1) for first in firsts], 1)
    assert_rows(run_layer("norm", [X], confs=confs("cmrnorm-projection")), X * (1 + 0.3 * sums) ** -0.75)
    assert_rows(run_layer("mkldnn_lrn", [X], confs=confs("cmrnorm-projection")), X * (1 + 0.3 / size * sums) ** -0.75)
    w = random(4, 1, 1)
    expected = w * X / np.sqrt((X * X).sum(1, keepdims=True) + 1e-6)
    assert_rows(run_layer("norm", [X], weights=[w], confs=confs("cross-channel-norm")), expected)


def stretch(x, axis, size):
    places = np.linspace(0, x.shape[axis] - 1, size)
    return np.apply_along_axis(lambda line: np.interp(places, np.arange(len(line)), line), axis, x)


def conf(name, **fields):
    return dict(confs=[{f"{name}_conf": IMAGE | fields}])


REGION = np.ones(X.shape)
REGION[0, 1:3, 0:2, 6:7] = REGION[1, 0:4, 2:6, 1:3] = 5
FORMULAS = [
    ("maxout", [X], conf("maxout", groups=2), X.reshape(2, 2, 2, 6, 7).max(2)),
    ("pad", [X], conf("pad", pad_c=[1, 0], pad_h=[2, 1], pad_w=[0, 3]), np.pad(X, [(0, 0), (1, 0), (2, 1), (0, 3)])),
    ("crop", [X], dict(confs=[IMAGE], axis=1, offset=[1, 2, 3], shape=[2, 2, 3, 4]), X[:, 1:3, 2:5, 3:7]),
    ("crop", [X, Slot(random(2, 6), frame=(2, 3))], dict(confs=[IMAGE], offset=1), X[..., 1:3, 1:4]),
    ("bilinear_interp", [X], conf("bilinear_interp", out_size_x=9, out_size_y=4), stretch(stretch(X, 2, 4), 3, 9)),
    ("rotate", [X], dict(height=6, width=7), np.rot90(X, -1, (2, 3))),
    (
        "switch_order",
        [X],
        dict(confs=[IMAGE], reshape_conf=dict(height_axis=[0, 1, 2], width_axis=3)),
        X.transpose(0, 2, 3, 1).reshape(-1, 4),
    ),
    (
        "scale_sub_region",
        [X, np.array([[2, 3, 1, 2, 7, 7], [1, 4, 3, 6, 2, 3]])],
        conf("scale_sub_region", value=5),
        X * REGION,
    ),
    (
        "prelu",
        [Slot(X, frame=(6, 7))],
        dict(weights=[[1, 2, 3, 4]], partial_sum=42),
        np.where(X > 0, X, X * np.arange(1, 5)[:, None, None]),
    ),
    ("addto", [Slot(X, frame=(6, 7))], dict(act="softmax", bias=X[0]), softmax((X + X[0]).reshape(2, -1))),
]


@pytest.mark.parametrize(("kind", "slots", "fields", "expected"), FORMULAS, ids=[case[0] for case in FORMULAS])
def test_formula(kind, slots, fields, expected):
    assert_rows(run_layer(kind, slots, **fields), expected)


def test_block_expand_makes_sequences_of_patches():
    fields = dict(channels=4, block_y=3, block_x=2, stride_y=2, stride_x=3, padding_y=1, padding_x=0)
    confs = [{"block_expand_conf": fields | dict(output_x=0, output_y=0, img_size_x=0, img_size_y=0)}]
    padded = np.pad(X, [(0, 0), (0, 0), (1, 3), (0, 3)])
    patches = [padded[n, :, 2 * i : 2 * i + 3, 3 * j : 3 * j + 2] for n, i, j in np.ndindex(2, 4, 3)]
    assert_rows(run_layer("blockexpand", [Slot(X, frame=(6, 7))], confs=confs), patches, [0, 12, 24])


def test_the_slots_frame_counts_unless_the_data_layer_has_one():
    w = random(2, 4, 3, 3)

    def machine(**frame):
        network = Network()
        confs = [{"conv_conf": conv_conf(X.shape, (3, 3), (1, 1), (0, 0))}]
        network.add("exconv", [network.data(168, **frame)], weights=[w], confs=confs, num_filters=2)
        return network.machine()

    free = machine()
    for x in (X, random(1, 4, 9, 5), X.reshape(2, 4, 7, 6)):
        assert_rows(free.forward(Slot(x, frame=x.shape[2:]))[0], convolve(x, w, 1, 0))
    assert_rows(free.forward(X)[0], convolve(X, w, 1, 0))
    assert_rows(machine(height=6, width=7).forward(Slot(X, frame=(7, 6)))[0], convolve(X, w, 1, 0))


def test_roi_pool():
    regions = np.array([[1, 0, 0, 6, 6], [0, 4, 2, 10, 8]])
    confs = [{"roi_pool_conf": dict(pooled_width=2, pooled_height=2, spatial_scale=0.5)}]
    expected = [pool(part[None], maximum, (2, 2), 2, 0)[0] for part in (X[1, :, :4, :4], X[0, :, 1:5, 2:6])]
    assert_rows(run_layer("roi_pool", [Slot(X, frame=(6, 7)), regions], confs=confs), expected)


def priors(rows, columns, height, width):
    sizes = [(8, 8), (12, 12), (8 * 2**0.5, 8 / 2**0.5), (8 / 2**0.5, 8 * 2**0.5)]
    centres = [((j + 0.5) * width / columns, (i + 0.5) * height / rows) for i, j in np.ndindex(rows, columns)]
    boxes = [(x - w / 2, y - h / 2, x + w / 2, y + h / 2) for x, y in centres for w, h in sizes]
    return np.clip(np.array(boxes) / [width, height, width, height], 0, 1)


def overlap(a, b):
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


def detect(boxes, shifts, scores, threshold, candidates, keep):
    size = boxes[:, 2:] - boxes[:, :2]
    centre, half = boxes[:, :2] + size / 2 + 0.1 * shifts[:, :2] * size, np.exp(0.2 * shifts[:, 2:]) * size / 2
    boxes, found = np.hstack([centre - half, centre + half]), []
    for label in (0, 2):
        kept = []
        for index in [i for i in np.argsort(-scores[:, label]) if scores[i, label] > threshold][: candidates or None]:
            if all(overlap(boxes[index], boxes[other]) <= 0.3 for other in kept):
                kept.append(index)
        found += [(label, scores[index, label], *boxes[index].clip(0, 1)) for index in kept]
    return sorted(sorted(found, key=lambda row: -row[1])[: keep or None], key=lambda row: row[0])


@pytest.mark.parametrize("limits", [(0.3, 0, 0), (0.1, 9, 7), (0.99, 0, 0)])
def test_ssd(limits):
    network, maps = Network(), [(3, 4), (2, 2)]
    image = network.data(24 * 30, height=24, width=30)
    heads = [random(2, 4 * width, *size) for width in (4, 3) for size in maps]
    names = [network.data(head[0].size, height=head.shape[2], width=head.shape[3]) for head in heads]
    confs = [{"priorbox_conf": dict(min_size=8, max_size=18, aspect_ratio=[1, 2], variance=[0.1, 0.1, 0.2, 0.2])}]
    joined = network.add("concat", [network.add("priorbox", [name, image], confs=confs) for name in names[:2]])
    fields = dict(zip(("confidence_threshold", "nms_top_k", "keep_top_k"), limits, strict=True))
    confs = [{"detection_output_conf": dict(num_classes=3, nms_threshold=0.3, background_id=1, input_num=2, **fields)}]
    network.add("detection_output", [joined, *names], confs=confs)
    machine = network.machine()
    result = machine.forward(random(2, 24 * 30), *heads)[0]

    boxes = np.vstack([priors(*size, 24, 30) for size in maps])
    assert_rows(machine.layer(joined), [np.hstack([boxes, np.tile([0.1, 0.1, 0.2, 0.2], (len(boxes), 1))])])
    flat = [head.transpose(0, 2, 3, 1).reshape(2, -1) for head in heads]
    shifts, scores = np.hstack(flat[:2]).reshape(2, -1, 4), softmax(np.hstack(flat[2:]).reshape(2, -1, 3))
    expected = [(n, *row) for n in range(2) for row in detect(boxes, shifts[n], scores[n], *limits)]
    if limits[0] == 0.99:
        assert result.value.shape == (0, 0)
    else:
        assert_rows(result, expected)
