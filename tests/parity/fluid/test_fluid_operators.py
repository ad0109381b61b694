"""The operators that PaddlePaddle 3 has dropped or does not save, against PaddlePaddle 2.6."""

import numpy as np
import pytest

from bench.models import noise
from tests.parity.fluid.loops import beam_search
from tests.parity.paddle_operator import Case, Weight, building, check, grid, sequences

RANDOM = np.random.default_rng(0)
LENGTHS = [3, 1, 5]
IMAGE = noise(2, 3, 6, 7)
INFO = np.array([[40, 50, 1.5], [30, 36, 0.8]], np.float32)


def steps(width, lengths=LENGTHS):
    return sequences(noise(sum(lengths), width), lengths)


def weight(*shape):
    return Weight(noise(*shape) / 2)


def floats(*values):
    return np.array(values, np.float32)


def boxes(*shape):
    corners = RANDOM.uniform(-3, 30, (*shape, 2))
    return np.concatenate([corners, corners + RANDOM.uniform(3, 25, corners.shape)], -1).astype(np.float32)


def scores(*shape):
    return RANDOM.random(shape, np.float32)


def sequence_operators():
    nested = sequences(noise(9, 4), [2, 1], LENGTHS)
    for kind in ["AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"]:
        for x in [steps(4, [3, 0, 5]), nested]:
            attributes = {"pooltype": kind, "pad_value": 2.0, "is_test": True}
            yield Case("sequence_pool", {"X": x}, attributes, unread=("MaxIndex",))
    window = {"X": steps(4), "Filter": weight(12, 5)}
    yield from (Case("sequence_conv", window, {"contextLength": 3, "contextStart": start}) for start in [-2, -1, 0])
    trained = {"contextLength": 3, "contextStart": -1, "paddingTrainable": True}
    yield Case("sequence_conv", {**window, "PaddingData": weight(2, 4)}, trained)
    yield Case("sequence_concat", {"X": [steps(4), steps(4, [2, 2, 1])]})
    yield Case("concat", {"X": [steps(4), steps(4, [2, 2])]}, {"axis": 0})
    yield Case("sequence_expand", {"X": noise(3, 2), "Y": nested})
    yield Case("sequence_expand", {"X": steps(2, [2, 3]), "Y": nested}, {"ref_level": 0})
    yield Case("sequence_expand_as", {"X": noise(3, 2), "Y": steps(1)})
    yield Case("sequence_reshape", {"X": steps(4)}, {"new_dim": 2})
    yield Case("sequence_reverse", {"X": steps(4)}, output="Y")
    yield Case(
        "sequence_slice", {"X": steps(4), "Offset": np.array([[1], [0], [2]]), "Length": np.array([[2], [1], [2]])}
    )
    yield Case("sequence_softmax", {"X": steps(1)})
    for length in [-1, 7]:
        yield Case("sequence_pad", {"X": steps(4), "PadValue": floats(3)}, {"padded_length": length}, "Out Length")
        yield Case("sequence_mask", {"X": np.array(LENGTHS)}, {"maxlen": length, "out_dtype": 5}, "Y")
    yield from (Case("sequence_unpad", {"X": x, "Length": np.array(LENGTHS)}) for x in [noise(3, 6), noise(3, 6, 2)])
    yield Case("im2sequence", {"X": IMAGE}, {"kernels": [3, 2], "strides": [2, 1], "paddings": [1, 0, 0, 2]})
    yield Case("lod_reset", {"X": steps(2)}, {"target_lod": [0, 4, 9]})
    yield Case("lod_reset", {"X": noise(9, 2), "Y": nested})
    yield Case("lod_reset", {"X": steps(2), "Y": np.array([0, 2, 9], np.int32)})
    batch = {"shape": [-1, 2], "value": 3.0}
    yield Case("fill_constant_batch_size_like", {"Input": steps(2)}, batch, has_offsets=False)


def recurrent_operators():
    for attributes in grid(is_reverse=[False, True], origin_mode=[False, True], activation=["tanh", "relu"]):
        inputs = {"Input": steps(12), "Weight": weight(4, 12), "Bias": weight(1, 12), "H0": noise(3, 4)}
        yield Case("gru", inputs, attributes, "Hidden", unread=("BatchGate", "BatchResetHiddenPrev", "BatchHidden"))
    for attributes in grid(origin_mode=[False, True], activation=[2, 3]):
        inputs = {"Input": noise(3, 12), "Weight": weight(4, 12), "Bias": weight(1, 12), "HiddenPrev": noise(3, 4)}
        yield Case("gru_unit", inputs, attributes, "Hidden", unread=("Gate", "ResetHiddenPrev"))
    for attributes in grid(is_reverse=[False, True], use_peepholes=[False, True], cell_activation=["tanh", "relu"]):
        bias = weight(1, 28 if attributes["use_peepholes"] else 16)
        inputs = {"Input": steps(16), "Weight": weight(4, 16), "Bias": bias}
        if attributes["cell_activation"] == "tanh":
            inputs |= {"H0": noise(3, 4), "C0": -2 * noise(3, 4)}
        yield Case("lstm", inputs, attributes, "Hidden Cell", unread=("BatchGate", "BatchCellPreAct"))


def decoders():
    crf = {"Emission": steps(4), "Transition": weight(6, 4)}
    yield Case("crf_decoding", crf, output="ViterbiPath")
    yield Case(
        "crf_decoding", {**crf, "Label": sequences(RANDOM.integers(0, 4, (9, 1)), LENGTHS)}, output="ViterbiPath"
    )
    yield Case("crf_decoding", {**crf, "Emission": noise(3, 6, 4), "Length": np.array(LENGTHS)}, output="ViterbiPath")
    ids = np.array([1, 1, 2, 2, 2, 0, 2, 2, 1], np.int32)
    for attributes in grid(blank=[0, 2], merge_repeated=[False, True]):
        yield Case("ctc_align", {"Input": sequences(ids[:, None], LENGTHS)}, attributes, "Output")
    padded = {"Input": ids.reshape(3, 3), "InputLength": np.array([[3], [2], [3]], np.int32)}
    yield Case("ctc_align", padded, {"padding_value": 7}, "Output OutputLength")


def detectors():
    variances = {"variances": [0.1, 0.1, 0.2, 0.3]}
    for attributes in grid(flatten_to_2d=[False, True], step_w=[0.0, 9.0], step_h=[7.0], clip=[False]):
        sizes = {"fixed_sizes": [8.0, 20.0], "fixed_ratios": [1.0, 2.0], "densities": [3, 1], **variances}
        inputs = {"Input": IMAGE, "Image": noise(1, 1, 50, 60)}
        yield Case("density_prior_box", inputs, attributes | sizes, "Boxes Variances")
    anchors = {"anchor_sizes": [32.0, 50.0], "aspect_ratios": [0.5, 1.0, 2.0], "stride": [16.0, 12.0], **variances}
    yield Case("anchor_generator", {"Input": IMAGE}, anchors, "Anchors Variances")
    yield Case("box_clip", {"Input": sequences(boxes(9, 3), [4, 5]), "ImInfo": INFO}, output="Output")
    shared = {"BBoxes": boxes(2, 40), "Scores": scores(2, 4, 40)}
    own = {"BBoxes": sequences(boxes(40, 4), [15, 25]), "Scores": sequences(scores(40, 4), [15, 25])}
    for inputs in [shared, own]:
        for attributes in grid(keep_top_k=[-1, 12], normalized=[False, True], nms_top_k=[-1, 9]):
            attributes |= {"score_threshold": 0.2, "nms_threshold": 0.3, "background_label": 1}
            yield Case("multiclass_nms", inputs, attributes)
        attributes = {"score_threshold": 0.2, "nms_threshold": 0.7, "nms_eta": 0.8, "keep_top_k": 30, "nms_top_k": -1}
        yield Case("multiclass_nms2", inputs, attributes, "Out Index", has_offsets=False)
        counted = inputs | ({"RoisNum": np.array([15, 25], np.int32)} if inputs is own else {})
        yield Case("multiclass_nms3", counted, attributes, "Out Index NmsRoisNum", has_offsets=False)
    crowd = {"BBoxes": boxes(1, 1500) + RANDOM.uniform(0, 150, (1, 1500, 1)).astype(np.float32)}
    crowd["Scores"] = RANDOM.permutation(3000).reshape(1, 2, 1500).astype(np.float32) / 3000
    unlimited = {"score_threshold": 0.0, "nms_top_k": -1, "keep_top_k": -1, "background_label": -1}
    for attributes in grid(normalized=[False, True], nms_threshold=[0.1, 0.6]):
        yield Case("multiclass_nms", crowd, attributes | unlimited)
    for attributes in grid(use_gaussian=[False, True], post_threshold=[0.3], keep_top_k=[-1, 200]):
        yield Case("matrix_nms", crowd, unlimited | attributes, unread=("Index",))
    inputs = {"Scores": IMAGE, "BboxDeltas": noise(2, 12, 6, 7), "ImInfo": INFO}
    inputs |= {"Anchors": boxes(6, 7, 3), "Variances": scores(6, 7, 3, 4)}
    for attributes in grid(min_size=[0.0, 9.0, 999.0], pre_nms_topN=[50, 6000], post_nms_topN=[20], nms_thresh=[0.6]):
        yield Case("generate_proposals", inputs, attributes | {"eta": 1.0}, "RpnRois RpnRoiProbs")
    lengths = [[4, 5], [1, 6]]
    levels = {
        "MultiLevelRois": [sequences(boxes(sum(level)), level) for level in lengths],
        "MultiLevelScores": [sequences(scores(sum(level), 1), level) for level in lengths],
    }
    yield from (Case("collect_fpn_proposals", levels, {"post_nms_topN": n}, "FpnRois") for n in [7, 100])
    regions = sequences(boxes(20), [8, 12])
    pyramid = {"min_level": 2, "max_level": 4, "refer_level": 3, "refer_scale": 9}
    yield Case("distribute_fpn_proposals", {"FpnRois": regions}, pyramid, "MultiFpnRois RestoreIndex", count=3)
    pooling = {"pooled_height": 2, "pooled_width": 3, "spatial_scale": 0.2}
    yield Case("roi_align", {"X": IMAGE, "ROIs": regions}, pooling, has_offsets=False)


def quantizers():
    x, scale, test = {"X": IMAGE}, Weight(floats(1.7)), {"is_test": True}
    for kind in ["quantize_range", "quantize_moving_average", "quantize_dequantize_moving_average"]:
        for bits in [4, 8]:
            yield Case(
                f"fake_{kind}_abs_max", {**x, "InScale": scale}, {"bit_length": bits, **test}, unread=("OutScale",)
            )
    for kind in ["quantize", "quantize_dequantize"]:
        yield Case(f"fake_{kind}_abs_max", x, output="Out OutScale")
        yield from (Case(f"fake_channel_wise_{kind}_abs_max", x, {"quant_axis": i}, "Out OutScale") for i in [0, 1])
    yield Case("moving_average_abs_max_scale", x, test, unread=("OutScale",))
    yield Case("fake_dequantize_max_abs", {**x, "Scale": scale}, {"max_range": 127.0})
    channels = Weight(floats(0.5, 1, 3))
    yield Case(
        "fake_channel_wise_dequantize_max_abs", {**x, "Scales": [channels]}, {"quant_axis": 1, "quant_bits": [8]}
    )
    yield Case("fake_channel_wise_dequantize_max_abs", {**x, "Scales": [channels, scale]}, {"quant_bits": [8, 4]})
    for kind in ["quantize_linear", "dequantize_linear"]:
        for axis, factors in [(-1, scale), (1, channels)]:
            inputs = {**x, "Scale": factors, "ZeroPoint": Weight(0 * factors.array)}
            yield Case(kind, inputs, {"quant_axis": axis, **test}, "Y")


def dense_operators():
    x, ids = {"X": IMAGE}, RANDOM.integers(0, 5, (7, 1))
    for activation in ["", "relu"]:
        inputs = {"Input": IMAGE, "W": weight(42, 5), "Bias": weight(5)}
        yield Case("fc", inputs, {"in_num_col_dims": 2, "activation_type": activation})
    yield Case("lrn", x, {"n": 3, "alpha": 0.1}, unread=("MidOut",))
    yield Case("norm", x, {"axis": 1}, unread=("Norm",))
    yield Case("crop", x, {"shape": [2, 2, 3, 4], "offsets": [0, 1, 2, 1]})
    yield Case("crop", {**x, "Y": noise(1, 2, 3, 4), "Offsets": np.array([1, 0, 2, 1], np.int32)})
    yield Case("crop_tensor", x, {"shape": [2, 2, -1, 4], "offsets": [0, 1, 2, 1]})
    yield Case("expand", x, {"expand_times": [1, 2, 1, 3]})
    yield Case("top_k", x, {"k": 3}, "Out Indices")
    yield Case("soft_relu", x, {"threshold": 1.0})
    yield Case("round", {"X": floats(-1.5, 0.5, 2.5, 0.4, -2.7)})
    yield Case("increment", {"X": floats(3)}, {"step": 2.0})
    yield from (Case(kind, x) for kind in ["mean", "is_empty", "fill_zeros_like"])
    for kind in ["nearest", "bilinear"]:
        for attributes in grid(scale=[1.7], align_corners=[False, True], align_mode=[0, 1], interp_method=[kind]):
            yield Case(f"{kind}_interp", x, attributes)
    codes = RANDOM.integers(0, 256, (5, 8), np.uint8).view(np.float32)
    table = np.concatenate([-scores(5, 1), scores(5, 1), codes], 1)
    yield Case("lookup_table_dequant", {"W": Weight(table), "Ids": ids}, {"padding_idx": int(ids[0, 0])})


FAMILIES = [sequence_operators, recurrent_operators, decoders, detectors, quantizers, dense_operators]


@pytest.mark.parametrize("case", [case for family in FAMILIES for case in family()], ids=str)
def test_operator(case, tmp_path):
    check(case, tmp_path)


@pytest.mark.parametrize("x", [noise(3, 2), steps(2)], ids=["rows", "sequences"])
def test_split_and_merge_by_mask(x, tmp_path):
    with building() as program:
        inputs = {"X": program.declare("x", x), "Mask": program.declare("mask", np.array([[True], [False], [True]]))}
        sides = program.add("split_lod_tensor", inputs, "OutTrue OutFalse", level=0)
        inputs |= {"InTrue": sides["OutTrue"][0] * 2, "InFalse": sides["OutFalse"]}
        merged = program.add("merge_lod_tensor", inputs, "Out", level=0)
        program.check(sides["OutFalse"] + merged["Out"], tmp_path)


@pytest.mark.parametrize(("length", "ending"), [(1, 0), (6, 0), (9, 2.5)])
def test_beam_search(length, ending, tmp_path):
    with building() as program:
        program.check(beam_search(program, length, ending), tmp_path)
