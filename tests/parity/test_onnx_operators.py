"""Against ONNX Runtime: what the standard's own cases leave out, such as older opsets and com.microsoft."""

import itertools

import numpy as np
import oarlock
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

from tests.onnx.graphs import MICROSOFT, noise, one_node, parse

f32, i32, i8, u8 = np.float32, np.int32, np.int8, np.uint8


def compare(model, feed, steps=0, tolerance=2e-5):
    """Integers may differ by `steps`, where a quantised result lies on a tie."""
    source = model.SerializeToString()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    expected = onnxruntime.InferenceSession(source, options).run(None, feed)
    for device in ("cpu", "reference"):
        outputs = oarlock.Model(source, device=device, threads=1).run(feed).values()
        for ours, theirs in zip(outputs, expected, strict=True):
            bound = tolerance * np.abs(theirs).max(initial=0) if theirs.dtype.kind == "f" else steps
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=0, atol=bound)


def compare_node(operator, inputs, steps=0, **options):
    compare(*one_node(operator, inputs, **options), steps)


def each(**choices):
    """Parametrises a test's `options` over every combination."""
    combinations = [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]
    return pytest.mark.parametrize("options", combinations, ids=lambda options: "-".join(map(str, options.values())))


def recurrent_inputs(gates, directions):
    weights = [noise(directions, gates * 19, 6), noise(directions, gates * 19, 19) / 4, noise(directions, gates * 38)]
    return [noise(7, 3, 6), *weights, i32([7, 2, 5]), noise(directions, 3, 19)]


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("operator", "options"),
    [
        ("RNN", {}),
        ("GRU", {}),
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"clip": 0.7}),
        ("LSTM", {}),
        ("LSTM", {"input_forget": 1}),
        ("LSTM", {"clip": 0.7}),
    ],
)
def test_recurrent_layer(operator, options, direction):
    directions = 2 if direction == "bidirectional" else 1
    inputs = recurrent_inputs({"RNN": 1, "GRU": 3, "LSTM": 4}[operator], directions)
    if operator == "LSTM":
        inputs += [inputs[-1] / 2, noise(directions, 57)]
    outputs = 3 if operator == "LSTM" else 2
    compare_node(operator, inputs, outputs=outputs, direction=direction, hidden_size=19, **options)
    compare_node(operator, inputs[:4], outputs=outputs, direction=direction, hidden_size=19, **options)


def test_recurrent_activations_take_their_parameters_in_order():
    options = {"activation_alpha": [0.3, 0.1], "activation_beta": [0.4], "hidden_size": 19}
    compare_node("LSTM", recurrent_inputs(4, 1), activations=["HardSigmoid", "LeakyRelu", "Tanh"], **options)


@each(
    mode=["nearest", "linear", "cubic"],
    coordinate_transformation_mode=["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"],
    nearest_mode=["floor", "round_prefer_ceil"],
)
def test_resize(options):
    x = noise(2, 3, 10, 7)
    compare_node("Resize", [x, None, f32([1, 1, 0.7, 2.5])], **options)
    compare_node("Resize", [x, None, None, [2, 3, 23, 5]], **options)


@each(mode=["nearest", "linear"])
def test_old_resize(options):
    compare_node("Upsample", [noise(1, 3, 5, 4)], opset=7, scales=[1.0, 1.0, 2.0, 3.0], **options)
    compare_node("Resize", [noise(1, 3, 9, 4), f32([1, 1, 0.6, 1.5])], opset=10, **options)


@pytest.mark.parametrize("rank", [1, 2, 3])
@each(auto_pad=["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
def test_windows(rank, options):
    x = noise(2, 4, *[9, 8, 7][:rank])
    kernel = [3, 2, 4][:rank]
    options = {**options, "strides": [2, 1, 3][:rank]}
    if options["auto_pad"] == "NOTSET":
        options["pads"] = [1, 0, 2][:rank] + [2, 1, 1][:rank]
    compare_node("Conv", [x, noise(6, 2, *kernel), noise(6)], group=2, **options)
    compare_node("ConvTranspose", [x, noise(4, 3, *kernel), noise(6)], group=2, **options)
    options |= {"kernel_shape": kernel, "ceil_mode": int("pads" in options)}
    compare_node("MaxPool", [x], outputs=2, storage_order=rank % 2, **options)
    compare_node("AveragePool", [x], **options)
    compare_node("AveragePool", [x], count_include_pad=1, **options)
    compare_node("LpPool", [x], p=3, **options)


@pytest.mark.parametrize(
    ("operator", "options"),
    [
        ("Softmax", {}),
        ("LogSoftmax", {"axis": 2}),
        ("Hardmax", {}),
        ("Clip", {"min": -0.5}),
        ("Pad", {"pads": [0, 1, 2, 0, 0, -1, 1, 3], "value": 2.0}),
        ("Pad", {"pads": [0, 0, 2, 1, 0, 0, 1, 3], "mode": "reflect"}),
        ("Slice", {"starts": [1, -3], "ends": [100, -1], "axes": [1, 3]}),
        ("Split", {"axis": 1, "split": [1, 2], "outputs": 2}),
        ("TopK", {"k": 2, "axis": 2, "outputs": 2}),
        ("ReduceSum", {"axes": [0, 2], "keepdims": 0}),
        ("Unsqueeze", {"axes": [0, 3]}),
        ("Flatten", {"axis": 4}),
        ("LRN", {"size": 3, "alpha": 0.5}),
    ],
)
def test_opset_9(operator, options):
    compare_node(operator, [noise(2, 3, 4, 5)], opset=9, **options)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhid,bhjd->bhij", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("bqnc,bnchw->bqnhw", [(2, 3, 4, 5), (2, 4, 5, 6, 7)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (1, 5, 4, 2)]),
        ("i,j->ij", [(3,), (4,)]),
        ("iji,k->kj", [(3, 4, 3), (2,)]),
    ],
)
def test_einsum(equation, shapes):
    compare_node("Einsum", [noise(*shape) for shape in shapes], fed=len(shapes), equation=equation)


def test_regions():
    x = noise(2, 3, 12, 10)
    regions = f32([[1, 1.2, 0.4, 17, 15.5], [0, -6, -5, 30, 41], [1, 4, 4, 4.2, 4.4]])
    compare_node("MaxRoiPool", [x, regions], pooled_shape=[3, 2], spatial_scale=0.5)
    for mode in ("half_pixel", "output_half_pixel"):
        options = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5, "coordinate_transformation_mode": mode}
        compare_node("RoiAlign", [x, regions[:, 1:], [1, 0, 1]], **options)


@each(mode=["linear", "nearest", "cubic"], padding_mode=["zeros", "border", "reflection"], align_corners=[0, 1])
def test_grid_sample(options):
    compare_node("GridSample", [noise(2, 3, 6, 5), noise(2, 7, 8, 2)], fed=2, **options)


MASKS = {
    "none": None,
    "lengths": i32([5, 3]),
    "ends and starts": i32([5, 4, 1, 2]),
    "keys": i32([[1, 1, 1, 1, 1], [1, 0, 1, 0, 0]]),
    "pairs": i32(noise(2, 5, 5) > -0.5),
}


@pytest.mark.parametrize("mask", MASKS)
def test_microsoft_attention(mask):
    x = noise(2, 5, 12)
    compare_node(f"{MICROSOFT}.Attention", [x, noise(12, 36) / 3, noise(36), MASKS[mask]], num_heads=3)
    inputs = [x, noise(12, 30) / 3, noise(30), MASKS[mask], None, noise(2, 3, 5, 5)]
    compare_node(f"{MICROSOFT}.Attention", inputs, num_heads=3, qkv_hidden_sizes=[12, 12, 6], scale=0.3)


def test_microsoft_attention_with_a_cache():
    x = noise(2, 5, 12)
    options = {"num_heads": 3, "unidirectional": 1}
    inputs = [x, noise(12, 36) / 3, noise(36), None, noise(2, 2, 3, 4, 4)]
    compare_node(f"{MICROSOFT}.Attention", inputs, outputs=2, **options)
    inputs = [x, x[::-1] / 2, -x, noise(36), None, None, noise(2, 3, 4, 4), -noise(2, 3, 4, 4)]
    compare_node(f"{MICROSOFT}.MultiHeadAttention", inputs, outputs=3, fed=3, **options)


X = noise(2, 5, 12)
IDS = i32([[3, 1, 4, 1, 5], [9, 2, 6, 0, 0]])
IMAGE = noise(2, 4, 7, 6)
FUSED = [
    ("Gelu", [X], {}),
    ("BiasGelu", [X, noise(12)], {}),
    ("FastGelu", [X, noise(12)], {}),
    ("QuickGelu", [X], {}),
    ("SkipLayerNormalization", [X, X[::-1], noise(12), -noise(12), noise(12) / 2], {"outputs": [1, 0, 0, 1], "fed": 2}),
    ("SkipSimplifiedLayerNormalization", [X, X[::-1], noise(12)], {"fed": 2}),
    (
        "EmbedLayerNormalization",
        [IDS, IDS % 2, noise(10, 12), noise(8, 12), noise(2, 12), noise(12), -noise(12), i32(IDS > 0)],
        {"outputs": 3, "fed": 2},
    ),
    ("MultiHeadAttention", [X, noise(2, 7, 12), noise(2, 7, 6), noise(30), i32([7, 4])], {"num_heads": 3, "fed": 3}),
    ("FusedMatMul", [X, noise(2, 7, 12)], {"transB": 1, "alpha": 0.5}),
    ("FusedMatMul", [X, noise(5, 2, 3)], {"transA": 1, "transBatchA": 1}),
    ("FusedGemm", [X[0], noise(12, 4), noise(4)], {"activation": "LeakyRelu", "activation_alpha": 0.2}),
    ("FusedConv", [IMAGE, noise(3, 4, 3, 3), noise(3), noise(2, 3, 5, 4)], {"activation": "Relu"}),
    ("FusedConv", [IMAGE, noise(3, 4, 1, 1)], {"activation": "Clip", "activation_params": [-1.0, 2.0]}),
]


def quantised(*shape, scale=0.02, zero=120):
    return [noise(*shape, dtype=u8), f32(scale), u8(zero)]


RESULT = [f32(0.03), u8(100)]
WEIGHTS = [noise(12, 36, dtype=i8) // 2, f32(0.004) * (1 + np.arange(36, dtype=f32) / 36)]
QUANTISED = [
    ("QLinearAdd", [*quantised(2, 5, 12), *quantised(12, zero=3), *RESULT], {}),
    ("QLinearMul", [*quantised(2, 5, 12), *quantised(5, 12), *RESULT], {}),
    ("QLinearSigmoid", [*quantised(2, 60), f32(1 / 256), u8(0)], {}),
    ("QLinearLeakyRelu", [*quantised(2, 60), *RESULT], {"alpha": 0.3}),
    ("QLinearSoftmax", [*quantised(2, 3, 4), f32(1 / 256), u8(0)], {"axis": 1, "opset_attribute": 13}),
    ("QLinearConcat", [*RESULT, *quantised(2, 3), *quantised(2, 5, scale=0.05)], {"axis": 1, "fed": 0}),
    ("NhwcMaxPool", [noise(2, 7, 6, 4, dtype=u8)], {"kernel_shape": [3, 2], "strides": [2, 1]}),
    ("QLinearWhere", [X > 0, *quantised(2, 5, 12), *quantised(12, zero=9), *RESULT], {}),
    ("QLinearGlobalAveragePool", [*quantised(2, 4, 5, 3), *RESULT], {"channels_last": 1}),
    ("QLinearAveragePool", [*quantised(2, 4, 7, 6), *RESULT], {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1]}),
    ("QGemm", [*quantised(5, 12), *WEIGHTS, np.zeros(36, i8), i32(noise(36) * 999), *RESULT], {"alpha": 0.5}),
    (
        "MatMulIntegerToFloat",
        [noise(2, 5, 12, dtype=u8), WEIGHTS[0], f32(0.02), WEIGHTS[1], u8(9), None, noise(36)],
        {},
    ),
    ("DynamicQuantizeMatMul", [X, *WEIGHTS, None, noise(36)], {}),
    (
        "QAttention",
        [noise(2, 5, 12, dtype=u8), WEIGHTS[0], noise(36), f32(0.02), WEIGHTS[1], i32([5, 3]), u8(128)],
        {"num_heads": 3},
    ),
]


@pytest.mark.parametrize(
    ("operator", "inputs", "options"), FUSED + QUANTISED, ids=[row[0] for row in FUSED + QUANTISED]
)
def test_microsoft_operator(operator, inputs, options):
    model, feed = one_node(f"{MICROSOFT}.{operator}", inputs, **options)
    for attribute in model.graph.node[0].attribute:
        attribute.name = attribute.name.removesuffix("_attribute")
    compare(model, feed, steps=int(operator.startswith("Q")))


@pytest.mark.parametrize("per_channel", [False, True])
def test_lstm_quantised_by_onnx_runtime(per_channel, tmp_path):
    model, feed = one_node("LSTM", recurrent_inputs(4, 2), direction="bidirectional", hidden_size=19)
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    quantization.quantize_dynamic(model, tmp_path / "lstm.onnx", per_channel=per_channel, reduce_range=True)
    model = onnx.load(tmp_path / "lstm.onnx")
    assert [node.op_type for node in model.graph.node] == ["DynamicQuantizeLSTM"]
    compare(model, feed, tolerance=0.05)  # ONNX Runtime rounds each step's inputs to 8 bits, and we do not.


def test_integer_products_are_exact_past_float32():
    a = np.full((3, 2049), 255, u8)
    compare_node("MatMulInteger", [a, np.full((2049, 5), 253, u8)])
    compare_node("MatMulInteger", [noise(3, 2049, dtype=u8), noise(2049, 5, dtype=i8) // 4, u8(7), i8([1, 2, 3, 4, 5])])
    compare_node("ConvInteger", [np.full((1, 65, 3, 4), 255, u8), np.full((2, 65, 3, 3), 253, u8)])


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feed):
        self.feeds = iter([feed])

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_network_quantised_by_onnx_runtime(form, tmp_path):
    model = parse(
        """net (float[N, 4, 7, 6] x) => (float[N, 5] y) {
          a = Conv<pads = [1, 1, 1, 1]>(x, w, b)
          r = Relu(a)
          s = Add(r, x)
          p = GlobalAveragePool(s)
          f = Flatten(p)
          y = MatMul(f, m)
        }""",
        w=noise(4, 4, 3, 3) / 6,
        b=noise(4),
        m=noise(4, 5),
    )
    path = tmp_path / "quantised.onnx"
    feed = {"x": IMAGE}
    if form == "dynamic":
        quantization.quantize_dynamic(model, path, weight_type=quantization.QuantType.QUInt8)
    else:
        options = {"per_channel": True, "reduce_range": True, "activation_type": quantization.QuantType.QUInt8}
        quantization.quantize_static(model, path, Calibration(feed), quantization.QuantFormat[form], **options)
    compare(onnx.load(path), feed, tolerance=1 / 128)  # One step of the output.


CONTROL_FLOW = {
    "growing loop": """g (float[N, 3] x) => (float[M, 3] y, float[K] sums) {
      go = Constant<value = bool {1}>()
      y, sums = Loop("", go, x) <body = b (int64 i, bool c, float[M, 3] v) => (bool more, float[M, 3] w, float s) {
        w = Concat<axis = 0>(v, x)
        s = ReduceSum<keepdims = 0>(w)
        three = Constant<value = int64 {3}>()
        more = Less(i, three)
      }>
    }""",
    "branch in a loop": """g (float[N, 3] x) => (float[N, 3] y) {
      n = Constant<value = int64 {5}>()
      y = Loop(n, "", x) <body = b (int64 i, bool c, float[N, 3] v) => (bool more, float[N, 3] w) {
        more = Identity(c)
        s = ReduceMax<keepdims = 0>(v)
        two = Constant<value = float {2}>()
        large = Greater(s, two)
        w = If(large) <then_branch = t () => (float[N, 3] p) { p = Sub(x, v) },
                       else_branch = e () => (float[N, 3] q) { q = Mul(v, two) }>
      }>
    }""",
    "reversed scan": """g (float[N, 3] x) => (float[N] y, float[N, 3] all) {
      first = ReduceMax<keepdims = 0>(x, one)
      y, all = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
                               scan_output_axes = [1], scan_output_directions = [1],
        body = b (float[N] state, float[N] column) => (float[N] next, float[N] shown) {
          next = Sub(column, state)
          shown = Relu(next)
      }>
    }""",
    "sequence": """g (float[N, 3] x) => (float[M, N] y) {
      columns = SplitToSequence<axis = 1, keepdims = 0>(x)
      zero = Constant<value = int64 {0}>()
      first = SequenceAt(columns, zero)
      weights = Softmax(first)
      fewer = SequenceErase(columns)
      more = SequenceInsert(fewer, weights, zero)
      y = ConcatFromSequence<axis = 0, new_axis = 1>(more)
    }""",
    "shape from data": """g (float[N, 3] x) => (float[M, 3] y) {
      column = Gather<axis = 1>(x, one)
      flat = Squeeze(column, one)
      positive = Relu(flat)
      found = NonZero(positive)
      rows = Transpose(found)
      chosen = GatherND(x, rows)
      y = Softmax(chosen)
    }""",
}


@pytest.mark.parametrize("name", CONTROL_FLOW)
@pytest.mark.parametrize("rows", [1, 6])
def test_control_flow(name, rows):
    compare(parse(CONTROL_FLOW[name], one=[1]), {"x": noise(rows, 3)})
