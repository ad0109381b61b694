"""Every Paddle operator that we convert, over its attributes, against PaddlePaddle."""

from itertools import product

import numpy as np
import pytest

from bench.models import noise
from tests.parity.paddle_operator import Case, Weight, check, grid

INT32, INT64, FLOAT32 = 2, 3, 5
IMAGE = noise(2, 6, 9, 11)
VOLUME = noise(2, 4, 5, 6, 7)
CUBE = 4 * noise(3, 4, 5)
POSITIVE = np.abs(CUBE) + 0.1
COUNTS = np.arange(-12, 12).reshape(4, 6)


def weight(*shape):
    return Weight(noise(*shape))


def ints(*values):
    return np.array(values, np.int32)


def in_layout(array, layout):
    return array if layout.startswith("NC") else np.ascontiguousarray(np.moveaxis(array, 1, -1))


def convolutions():
    def case(kind, x, filters, **attributes):
        x = in_layout(x, attributes.get("data_format", "NCHW"))
        return Case(kind, {"Input": x, "Filter": weight(*filters)}, attributes, "Output")

    for settings in grid(strides=[[1, 1], [2, 3]], paddings=[[1, 2], [0, 1, 2, 0]], dilations=[[1, 1], [2, 1]]):
        yield case("conv2d", IMAGE, (8, 6, 3, 2), **settings)
        yield case("conv2d_transpose", IMAGE, (6, 4, 3, 4), **settings)
    for settings in grid(padding_algorithm=["SAME", "VALID"], strides=[[1, 1], [2, 2]], data_format=["NCHW", "NHWC"]):
        yield case("conv2d", IMAGE, (4, 3, 4, 3), groups=2, paddings=[1, 1], dilations=[2, 2], **settings)
    for settings in grid(padding_algorithm=["SAME", "VALID"], data_format=["NCHW", "NHWC"]):
        yield case("conv2d_transpose", IMAGE, (6, 2, 4, 3), groups=2, paddings=[1, 1], **settings)
    yield case("depthwise_conv2d", IMAGE, (12, 1, 3, 3), groups=6, paddings=[1, 1])
    yield case("depthwise_conv2d_transpose", IMAGE, (6, 1, 4, 4), groups=6, strides=[2, 2], paddings=[1, 1])
    yield case("conv2d_transpose", IMAGE, (6, 4, 3, 3), strides=[2, 3], paddings=[1, 1], output_padding=[1, 2])
    yield case("conv2d_transpose", IMAGE, (6, 4, 3, 3), strides=[2, 3], paddings=[1, 1], output_size=[18, 32])
    yield case("conv3d", VOLUME, (3, 4, 2, 3, 3), strides=[1, 2, 1], paddings=[0, 1, 1])
    yield case("conv3d_transpose", VOLUME, (4, 3, 2, 3, 3), strides=[1, 2, 1], paddings=[0, 1, 1])


def pools():
    def case(x, kind="pool2d", **attributes):
        return Case(kind, {"X": in_layout(x, attributes.get("data_format", "NCHW"))}, attributes)

    for kind in [{"pooling_type": "max"}, *grid(pooling_type=["avg"], exclusive=[True, False])]:
        for settings in grid(ceil_mode=[False, True], paddings=[[0, 0], [1, 1]], strides=[[2, 2], [3, 1]]):
            yield case(IMAGE, ksize=[4, 3], **kind, **settings)
        yield case(IMAGE, ksize=[3, 3], strides=[1, 1], padding_algorithm="SAME", data_format="NHWC", **kind)
        if kind.get("exclusive", True):
            yield case(IMAGE, ksize=[2, 3], strides=[1, 3], paddings=[1, 0, 0, 1], **kind)
            yield case(IMAGE, ksize=[4, 4], strides=[2, 2], padding_algorithm="SAME", **kind)
        yield case(IMAGE, ksize=[10, 2], strides=[2, 2], **kind)
        yield case(IMAGE, ksize=[2, 2], global_pooling=True, **kind)
        yield case(VOLUME, "pool3d", ksize=[2, 3, 3], strides=[2, 2, 1], paddings=[0, 1, 1], **kind)
    for size in [[1, 1], [4, 7]]:
        yield case(IMAGE, pooling_type="avg", ksize=size, adaptive=True)
    for attributes in grid(ksize=[[1, 1], [4, 7]], adaptive=[False, True]):
        yield Case("max_pool2d_with_index", {"X": IMAGE}, attributes, unread=("Mask",))


def interpolations():
    def case(method, x=IMAGE, inputs=(), **attributes):
        x = in_layout(x, attributes.get("data_layout", "NCHW"))
        return Case(f"{method}_interp_v2", {"X": x, **dict(inputs)}, {"interp_method": method, **attributes})

    sizes = [{"scale": [2.0, 3.0]}, {"scale": [1.7, 0.6]}, {"out_h": 14, "out_w": 5}, {"out_h": 1, "out_w": 23}]
    alignments = [{"align_corners": True}, *grid(align_corners=[False], align_mode=[0, 1])]
    for method, size, alignment in product(["nearest", "bilinear", "bicubic"], sizes, alignments):
        yield case(method, **size, **alignment)
    yield case("bilinear", inputs={"OutSize": ints(13, 7)})
    yield case("bilinear", inputs={"SizeTensor": [ints(13), ints(7)]}, data_layout="NHWC")
    yield case("nearest", inputs={"Scale": np.array([2], np.float32)}, align_corners=False)
    yield case("linear", CUBE, out_w=12, align_corners=False, align_mode=0)
    yield case("trilinear", VOLUME, out_d=7, out_h=4, out_w=9)


def elementwise():
    plain = "relu relu6 silu swish hard_swish mish sigmoid tanh abs ceil floor cos sin erf exp square assign shape"
    yield from (Case(kind, {"Input" if kind == "shape" else "X": CUBE}) for kind in plain.split())
    yield from (Case(kind, {"X": POSITIVE}) for kind in ["log", "reciprocal", "sqrt", "rsqrt"])
    for kind, choices in {
        "brelu": grid(t_min=[-1.0], t_max=[2.0]),
        "leaky_relu": [{}, {"alpha": 0.3}],
        "hard_sigmoid": [{}, {"slope": 0.1, "offset": 0.3}],
        "gelu": grid(approximate=[False, True]),
        "pow": grid(factor=[2.0, 3.0]),
        "clip": grid(min=[-1.0], max=[0.5]),
        "scale": grid(scale=[1.0, 2.5], bias=[0.0, 3.0], bias_after_scale=[False, True]),
        "cast": grid(in_dtype=[FLOAT32], out_dtype=[0, INT32, INT64, 6]),
        "fill_any_like": grid(value=[3.0], dtype=[-1, INT64]),
    }.items():
        yield from (Case(kind, {"X": CUBE}, attributes) for attributes in choices)
    for mode in ["downgrade_in_infer", "upscale_in_train"]:
        attributes = {"is_test": True, "dropout_prob": 0.3, "dropout_implementation": mode}
        yield Case("dropout", {"X": CUBE}, attributes, unread=("Mask",))
    yield Case("clip", {"X": CUBE, "Min": np.array([-0.5], np.float32)}, {"min": 0.0, "max": 2.0})
    yield Case("scale", {"X": CUBE, "ScaleTensor": noise(1)}, {"bias": 1.0})
    for mode, slopes in {"all": (1,), "channel": (6,), "element": (1, 6, 9, 11)}.items():
        yield Case("prelu", {"X": IMAGE, "Alpha": weight(*slopes)}, {"mode": mode})
    yield Case("prelu", {"X": IMAGE, "Alpha": weight(11)}, {"mode": "channel", "data_format": "NHWC"})
    for kind in ["add", "sub", "mul", "div"]:
        for axis, shape in [(-1, (4, 5)), (1, (4,)), (0, (3, 4)), (-1, (3, 1, 5))]:
            yield Case(f"elementwise_{kind}", {"X": CUBE, "Y": noise(*shape)}, {"axis": axis})
    yield Case("elementwise_sub", {"X": noise(4), "Y": CUBE}, {"axis": 1})
    yield from (Case(f"elementwise_{kind}", {"X": POSITIVE, "Y": noise(5)}) for kind in ["max", "min", "pow"])
    for kind in ["elementwise_mod", "elementwise_floordiv", "less_than", "less_equal", "greater_than", "greater_equal"]:
        yield Case(kind, {"X": COUNTS, "Y": np.array([-6, 1, 2, -3, 4, 5])})
    yield Case("sum", {"X": [CUBE, POSITIVE, CUBE]})
    yield Case("where", {"Condition": CUBE > 1, "X": CUBE, "Y": -POSITIVE})


def products():
    yield Case("mul", {"X": CUBE, "Y": weight(20, 7)})
    yield Case("mul", {"X": CUBE, "Y": weight(5, 7, 2)}, {"x_num_col_dims": 2})
    yield Case("bmm", {"X": CUBE, "Y": noise(3, 5, 2)})
    for x, y in product([False, True], repeat=2):
        inputs = {"X": noise(2, 1, 5, 5), "Y": noise(3, 5, 5)}
        yield Case("matmul_v2", inputs, {"trans_x": x, "trans_y": y})
        yield Case("matmul", {**inputs, "X": noise(5, 5)}, {"transpose_X": x, "transpose_Y": y, "alpha": 0.5})
    for x, y in [(CUBE, noise(5)), (noise(4), CUBE), (noise(5), noise(5))]:
        yield Case("matmul_v2", {"X": x, "Y": y})


def reductions():
    statistics = {"Scale": noise(6), "Bias": noise(6) + 1, "Mean": noise(6)[::-1].copy(), "Variance": noise(6) ** 2}
    inputs = {slot: Weight(array) for slot, array in statistics.items()}
    for x, layout in [(IMAGE, "NCHW"), (IMAGE, "NHWC"), (noise(3, 6), "NCHW")]:
        attributes = {"is_test": True, "epsilon": 1e-3, "data_layout": layout}
        unread = ("MeanOut", "VarianceOut", "SavedMean", "SavedVariance")
        yield Case("batch_norm", {"X": in_layout(x, layout), **inputs}, attributes, "Y", unread=unread)
        affine = {"X": in_layout(x, layout), "Scale": inputs["Scale"], "Bias": inputs["Bias"]}
        yield Case("affine_channel", affine, {"data_layout": layout})
    for axis, width in [(1, 20), (2, 5)]:
        inputs = {"X": CUBE, "Scale": weight(width), "Bias": weight(width)}
        yield Case("layer_norm", inputs, {"begin_norm_axis": axis}, "Y", unread=("Mean", "Variance"))
    for kind in ["sum", "mean", "max", "min", "prod"]:
        for attributes in [{"dim": [0, -1], "keep_dim": True}, {"dim": [1]}, {"reduce_all": True}]:
            yield Case(f"reduce_{kind}", {"X": 1 + CUBE / 16}, attributes)
    yield Case("reduce_sum", {"X": COUNTS.astype(np.int32)}, {"dim": [1]})
    for kind, axis in product(["softmax", "log_softmax"], [-1, 1]):
        yield Case(kind, {"X": CUBE}, {"axis": axis})


def movements():
    def view(kind, inputs, **attributes):
        return Case(kind, inputs, attributes, unread=("XShape",))

    x = {"X": IMAGE}
    yield view("reshape2", x, shape=[0, -1, 11])
    yield view("reshape2", {**x, "Shape": ints(12, -1)}, shape=[-1, 99])
    yield view("reshape2", {**x, "ShapeTensor": [ints(4), ints(-1)]}, shape=[-1, -1])
    yield from (view("flatten2", x, axis=axis) for axis in [0, 1, 3])
    for start, stop in [(1, -1), (0, 1), (1, 2)]:
        yield view("flatten_contiguous_range", x, start_axis=start, stop_axis=stop)
    yield from (view("squeeze2", {"X": noise(1, 3, 1, 2)}, axes=axes) for axes in [[], [-2], [0, 1]])
    yield from (view("unsqueeze2", {"X": CUBE}, axes=axes) for axes in [[0], [-1], [2, 0]])
    yield view("transpose2", x, axis=[3, 0, 2, 1])
    yield Case("concat", {"X": [CUBE, noise(3, 2, 5)]}, {"axis": -2})
    yield Case("concat", {"X": [CUBE, POSITIVE], "AxisTensor": Weight(ints(2))})
    yield from (Case("stack", {"X": [CUBE, POSITIVE]}, {"axis": axis}, "Y") for axis in [0, -1])
    for attributes in [{"num": 3}, {"sections": [1, 2, 3]}, {"sections": [2, -1, 1]}]:
        yield Case("split", x, {"axis": 1, **attributes}, count=3)
    yield Case("slice", {"Input": IMAGE}, {"axes": [3, 1], "starts": [-4, 1], "ends": [1000, -2]})
    yield Case("slice", {"Input": IMAGE}, {"axes": [2], "starts": [3], "ends": [4], "decrease_axis": [2]})
    bounds = {"StartsTensorList": [ints(2)], "EndsTensor": ints(7)}
    yield Case("slice", {"Input": IMAGE, **bounds}, {"axes": [2], "starts": [-1], "infer_flags": [-1]})
    yield Case("gather", {"X": CUBE, "Index": ints(3, 0, 0)}, {"axis": 1})
    yield Case("gather", {"X": CUBE, "Index": ints(2, 0)[:, None]})
    for padding in [-1, 3]:
        yield Case("lookup_table_v2", {"W": weight(12, 5), "Ids": COUNTS % 12}, {"padding_idx": padding})
    yield Case("lookup_table", {"W": weight(12, 5), "Ids": COUNTS.reshape(-1, 1) % 12})
    yield Case("expand_v2", {"X": noise(3, 1)}, {"shape": [2, -1, 4]})
    yield Case("pad", {"X": CUBE}, {"paddings": [0, 1, 2, 0, 1, 3], "pad_value": 1.5})
    for attributes in grid(mode=["constant", "reflect", "replicate", "circular"], data_format=["NCDHW", "NDHWC"]):
        yield Case("pad3d", {"X": VOLUME}, {"paddings": [1, 2, 0, 3, 2, 1], "value": 2.0, **attributes})
    yield Case("shuffle_channel", x, {"group": 2})
    yield Case("channel_shuffle", {"X": in_layout(IMAGE, "NHWC")}, {"groups": 3, "data_format": "NHWC"})
    yield Case("fill_constant", {"ShapeTensor": ints(2, 3)}, {"dtype": FLOAT32, "value": 0.25})


FAMILIES = [convolutions, pools, interpolations, elementwise, products, reductions, movements]


@pytest.mark.parametrize("case", [case for family in FAMILIES for case in family()], ids=str)
def test_operator(case, tmp_path):
    check(case, tmp_path)
