"""The operators and attributes that the conformance cases leave out, against TensorFlow as it runs them now."""

import numpy as np
import oarlock
import pytest
import tensorflow as tf

from bench.frameworks.originals import freeze
from tests.parity.frameworks.compare import DEVICES, assert_close, noise

raw = tf.raw_ops
IMAGE = noise(2, 9, 12, 4)
CUBE = noise(3, 4, 5)
MATRIX = noise(4, 6)
SQUARES = noise(2, 4, 4)
IDS = np.array([2, 0, 3, 0], np.int32)
SIGNED = np.array([-7, -4, 0, 3, 9], np.int32)
BOXES = np.concatenate([noise(40, 2) / 8, 0.6 + noise(40, 2, seed=1) / 4], axis=1)
FILTER = noise(3, 2, 4, 6)


def dequantize(dtype, mode, **options):
    stored = np.arange(-120, 120, 10, np.int8).view(np.int8 if dtype == tf.qint8 else np.uint8).reshape(4, 6)
    return lambda x: (
        x
        * raw.Dequantize(
            input=tf.constant(stored, dtype), mode=mode, **{"min_range": -0.7, "max_range": 1.9, **options}
        )
    )


def transposed(padding, strides, size):
    return lambda x: tf.nn.conv2d_transpose(x, noise(3, 2, 5, 4), [2, *size, 5], strides, padding)


def resized(operator, size, **options):
    return lambda x: operator(images=x, size=size, **options)


def collect(x):
    """A loop that fills a list of growing length, with a branch inside."""

    def step(i, total, items):
        total = tf.cond(tf.reduce_sum(x[i]) > 0, lambda: total + x[i], lambda: total * 2)
        return i + 1, total, items.write(i, total)

    start = (0, tf.zeros_like(x[0]), tf.TensorArray(tf.float32, 0, dynamic_size=True))
    _, total, items = tf.while_loop(lambda i, *_: i < tf.shape(x)[0], step, start)
    return total, items.stack()


def nested_loops(x):
    def inner(i, y):
        return i + 1, tf.while_loop(lambda j, _: j <= i, lambda j, z: (j + 1, tf.tanh(z @ SQUARES[0])), (0, y))[1]

    return tf.while_loop(lambda i, _: i < 3, inner, (0, x))[1]


def growing(x):
    shapes = [tf.TensorShape([None, None])]
    return tf.while_loop(lambda y: tf.shape(y)[0] < 20, lambda y: [tf.concat([y, y * 2], 0)], [x], shapes)


def block_lstm(operator, **options):
    names = ("cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b")
    shapes = ((4, 3), (4, 3), (8, 12), (3,), (3,), (3,), (12,))
    weights = {name: noise(*shape, seed=seed) for seed, (name, shape) in enumerate(zip(names, shapes, strict=True))}
    return lambda x: operator(seq_len_max=np.int64(3), x=x, **weights, **options)


CASES = {
    "activations": (
        lambda x: [tf.nn.leaky_relu(x), tf.nn.gelu(x), tf.nn.silu(x), tf.math.erfc(x), tf.nn.log_softmax(x)],
        CUBE,
    ),
    "atan2": (lambda x: tf.atan2(x[:, None], x), np.array([-2, -0.0, 0, 1.5], np.float32)),
    "guarded": (
        lambda x: (
            [f(tf.nn.relu(x), x * x) for f in (tf.math.xlogy, tf.math.xdivy, tf.math.xlog1py)]
            + [tf.math.divide_no_nan(x, tf.nn.relu(x)), tf.math.multiply_no_nan(x, x)]
        ),
        MATRIX,
    ),
    "integers": (
        lambda x: [
            x // -3,
            x % 4,
            tf.truncatediv(x, 2),
            tf.nn.relu(x),
            tf.bitwise.bitwise_xor(x, 5),
            tf.bitwise.invert(x),
            tf.reduce_mean(x),
            tf.round(x),
        ],
        SIGNED,
    ),
    "clip": (lambda x: raw.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=0.2), MATRIX),
    "half": (lambda x: [tf.cast(tf.cast(x, tf.float16), tf.float32), tf.bitcast(x, tf.int32)], MATRIX),
    "select": (lambda x: [raw.Select(condition=x[:, 0] > 0, x=x, y=-x), tf.where(x > 0, x, 1.0)], MATRIX),
    "slices": (
        lambda x: [
            x[::-1, 1],
            x[..., None, -1],
            x[None, 1:, ..., ::2],
            x[-1, :, None, 3:0:-2],
            x[:, 5:],
            x[tf.shape(x)[0] - 2],
        ],
        CUBE,
    ),
    "slice": (lambda x: tf.slice(x, [1, 0, 2], [-1, 3, -1]), CUBE),
    "split": (lambda x: tf.split(x, [1, -1, 2], -1) + tf.unstack(x, 4, 1), CUBE),
    "shapes": (
        lambda x: [
            tf.reshape(x, [tf.shape(x)[0], -1]),
            raw.Size(input=x),
            raw.Rank(input=x),
            tf.ones_like(x),
            tf.tile(x, [2, 1, 3]),
            tf.roll(x, [1, -2], [0, 2]),
        ],
        CUBE,
    ),
    "linspace": (lambda x: raw.LinSpace(start=x[0, 0], stop=x[0, 1], num=7), MATRIX),
    "pads": (
        lambda x: [tf.pad(x, [[0, 0], [1, 2], [3, 0]], mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")],
        CUBE,
    ),
    "depth": (lambda x: [tf.nn.depth_to_space(x, 2), tf.nn.space_to_depth(x, 3)], IMAGE),
    "gather_batches": (
        lambda x: [tf.gather(x, [[1, 0], [3, 3], [2, 0]], axis=axis, batch_dims=1) for axis in (1, 2)],
        CUBE,
    ),
    "gather_nd": (lambda x: tf.gather_nd(x, [[[0, 1]], [[2, 3]]]), CUBE),
    "scatter": (
        lambda x: [
            f(x, [[1], [3]], x[::2])
            for f in (tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_sub, tf.tensor_scatter_nd_max)
        ],
        MATRIX,
    ),
    "sparse": (
        lambda x: raw.SparseToDense(
            sparse_indices=[[0, 1], [2, 2]], output_shape=[3, 4], sparse_values=x[0, :2], default_value=7.0
        ),
        MATRIX,
    ),
    "segments": (
        lambda x: [
            tf.math.segment_min(x, [0, 0, 2, 2]),
            tf.math.unsorted_segment_prod(x, [1, -1, 1, 0], 3),
            tf.math.unsorted_segment_min(x, IDS % 2, 2),
        ],
        MATRIX,
    ),
    "permutations": (
        lambda x: [tf.math.invert_permutation(tf.argsort(x)), *raw.ListDiff(x=x, y=[0, 9])],
        SIGNED[::-1].copy(),
    ),
    "reverse_sequence": (lambda x: tf.reverse_sequence(x, [2, 4, 0], 1, 0), CUBE),
    "one_hot": (lambda x: tf.one_hot(x, 3, 2.0, -1.0, axis=0), IDS),
    "ranks": (
        lambda x: [
            *tf.math.top_k(x, 3),
            tf.argmin(x, 1),
            tf.math.reduce_euclidean_norm(x, 0),
            tf.math.cumulative_logsumexp(x, 1),
        ],
        MATRIX,
    ),
    "matrices": (
        lambda x: [
            tf.linalg.band_part(x, 1, -1),
            tf.linalg.det(x),
            *tf.linalg.slogdet(x),
            tf.linalg.diag_part(x),
            tf.linalg.diag(x),
            tf.linalg.set_diag(x, x[:, 0]),
        ],
        SQUARES,
    ),
    "products": (lambda x: [tf.matmul(x, x[0], adjoint_a=True), tf.einsum("abc,dc->dab", x, x[0])], CUBE),
    "conv_explicit": (lambda x: tf.nn.conv2d(x, FILTER, [2, 1], [[0, 0], [2, 0], [1, 3], [0, 0]]), IMAGE),
    "conv_dilated": (
        lambda x: [tf.nn.conv2d(x, FILTER, 1, "SAME", dilations=[2, 3]), tf.nn.atrous_conv2d(x, FILTER, 2, "SAME")],
        IMAGE,
    ),
    "atrous_depthwise": (lambda x: tf.nn.depthwise_conv2d(x, FILTER, [1] * 4, "VALID", dilations=[3, 2]), IMAGE),
    "conv_grouped": (lambda x: tf.nn.conv2d(x, noise(3, 3, 2, 6), 2, "SAME"), IMAGE),
    "depthwise": (lambda x: tf.nn.depthwise_conv2d(x, FILTER, [1, 2, 2, 1], "SAME"), IMAGE),
    "transposed_same": (transposed("SAME", 2, (17, 24)), IMAGE),
    "transposed_sparse": (transposed("SAME", 3, (27, 36)), IMAGE),
    "transposed_valid": (transposed("VALID", 2, (20, 24)), IMAGE),
    "transposed_3d": (
        lambda x: tf.nn.conv3d_transpose(x[None], noise(2, 3, 3, 2, 4), [1, 4, 18, 24, 2], 2, "SAME"),
        IMAGE,
    ),
    "pools": (
        lambda x: [
            tf.nn.avg_pool2d(x, 3, 2, "SAME"),
            tf.nn.max_pool2d(x, (2, 5), 3, "SAME"),
            raw.MaxPoolV2(input=x, ksize=[1, 2, 2, 1], strides=[1, 1, 2, 1], padding="VALID"),
        ],
        IMAGE,
    ),
    "patches": (lambda x: tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 5, 1], [1, 1, 2, 1], "SAME"), IMAGE),
    "dilation": (lambda x: tf.nn.dilation2d(x, FILTER[..., 0], [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1]), IMAGE),
    "lrn": (lambda x: [tf.nn.lrn(x, 1, 2, 0.3, beta) for beta in (0.5, 0.75, 0.6)], IMAGE),
    "batch_statistics": (lambda x: tf.compat.v1.nn.fused_batch_norm(x, MATRIX[:, 0], MATRIX[:, 1])[0], IMAGE),
    "channels_first": (lambda x: tf.nn.bias_add(x, noise(9), "NCHW"), IMAGE),
    **{
        f"{operator.__name__}_{option}": (resized(operator, size, **{option: True} if option else {}), IMAGE)
        for operator, size in ((raw.ResizeBilinear, (14, 7)), (raw.ResizeNearestNeighbor, (14, 7)))
        for option in ("", "align_corners", "half_pixel_centers")
    },
    "bicubic": (
        lambda x: [raw.ResizeBicubic(images=x, size=(18, 48), half_pixel_centers=half) for half in (False, True)],
        IMAGE,
    ),
    "crops": (
        lambda x: [
            tf.image.crop_and_resize(x, BOXES, np.arange(40) % 2, size, method, -3.0)
            for size, method in (((5, 1), "bilinear"), ((3, 4), "nearest"))
        ],
        IMAGE,
    ),
    "suppression": (
        lambda x: [
            tf.image.non_max_suppression(BOXES, x, 9, 0.4, -0.5),
            *raw.NonMaxSuppressionV4(
                boxes=BOXES,
                scores=x,
                max_output_size=30,
                iou_threshold=0.3,
                score_threshold=0.0,
                pad_to_max_output_size=True,
            ),
            *tf.image.non_max_suppression_with_scores(BOXES, x, 5),
        ],
        noise(40),
    ),
    **{
        f"{mode}_{dtype.name}": (dequantize(dtype, mode), MATRIX)
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
        for dtype in (tf.qint8, tf.quint8)
    },
    "dequantize_rows": (
        dequantize(tf.qint8, "SCALED", min_range=[-1.0, -2, -3, -4], max_range=[2.0] * 4, axis=0, narrow_range=True),
        MATRIX,
    ),
    "fake_quantization": (
        lambda x: [
            tf.quantization.fake_quant_with_min_max_args(x, -0.9, 1.3, 4),
            tf.quantization.fake_quant_with_min_max_vars(x, 0.2, 1.0, narrow_range=True),
            tf.quantization.fake_quant_with_min_max_vars_per_channel(
                x, -np.abs(x_range := noise(6)), np.abs(x_range) * 2, 5
            ),
            tf.quantization.quantize_and_dequantize_v2(x, -1.0, 1.5, num_bits=4, range_given=True),
        ],
        MATRIX,
    ),
    "block_lstm": (block_lstm(raw.BlockLSTM, use_peephole=True, cell_clip=0.7), CUBE),
    "block_lstm_v2": (block_lstm(raw.BlockLSTMV2), CUBE),
}

CONTROL_FLOW = {
    "branch_in_loop": (collect, MATRIX),
    "nested_loops": (nested_loops, SQUARES[1]),
    "growing_shape": (growing, MATRIX),
    "map": (lambda x: tf.map_fn(lambda row: tf.nn.softmax(row) * 2, x), CUBE),
    "scan": (lambda x: tf.scan(lambda total, row: total * 0.5 + row, x, reverse=True), CUBE),
    "two_results": (lambda x: tf.cond(x[0, 0] > x[0, 1], lambda: (x + 1, x[0]), lambda: (x * 3, x[1])), MATRIX),
    "switch_case": (
        lambda x: tf.switch_case(tf.cast(x[0, 0] > 0, tf.int32) * 2, [lambda: x, lambda: -x, lambda: x * x]),
        MATRIX,
    ),
}


def check(function, arrays, shape, is_lowered=False):
    traced = tf.function(lambda x: tf.nest.flatten(function(x)), autograph=False)
    concrete = traced.get_concrete_function(tf.TensorSpec(shape, arrays[0].dtype))
    graph = (freeze(concrete) if is_lowered else concrete.graph.as_graph_def()).SerializeToString()
    for device in DEVICES:
        model = oarlock.Model(graph, outputs=[tensor.name for tensor in concrete.outputs], device=device)
        for x in arrays:
            assert_close(model.run({"x": x}).values(), concrete(x), 1e-5)


@pytest.mark.parametrize("is_static", [True, False], ids=["static", "free"])
@pytest.mark.parametrize("name", CASES)
def test_operator(name, is_static):
    function, x = CASES[name]
    check(function, [x], x.shape if is_static or x.ndim == 1 else [None] * (x.ndim - 1) + [x.shape[-1]])


@pytest.mark.parametrize("is_lowered", [False, True], ids=["functions", "switches"])
@pytest.mark.parametrize("name", CONTROL_FLOW)
def test_control_flow(name, is_lowered):
    function, x = CONTROL_FLOW[name]
    check(function, [x, -x], [None, *x.shape[1:]], is_lowered)


def test_an_atrous_convolution_is_one_step():
    function = tf.function(lambda x: tf.nn.atrous_conv2d(x, FILTER, 2, "SAME"), autograph=False)
    graph = function.get_concrete_function(tf.TensorSpec(IMAGE.shape)).graph.as_graph_def()
    assert "SpaceToBatchND" in {node.op for node in graph.node}
    assert [step.op for step in oarlock.Model(graph.SerializeToString()).steps()] == ["Conv"]
