"""docs/operators.md lists what the importers read."""

from onnx import defs

from tools.dev.commands import operators
from tools.dev.paths import ROOT

OUT_OF_SCOPE = {
    "DequantizePacked",
    "ImageDecoder",
    "RegexFullMatch",
    "StringConcat",
    "StringNormalizer",
    "StringSplit",
    "TfIdfVectorizer",
}


def test_page_is_fresh():
    assert operators.PAGE.read_text(encoding="utf-8") == operators.page(), "run ./dev operators"


def test_every_standard_onnx_operator_in_scope_is_listed():
    listed = {name for names in operators.operators(ROOT / "core/import/onnx").values() for name in names}
    standard = {schema.name for schema in defs.get_all_schemas() if not schema.domain}
    assert standard - listed == OUT_OF_SCOPE


# The operator types in the modules of Paddle-Lite 2.6, but for feed, fetch and those that its optimiser inserts.
PADDLE_LITE = """
conv2d depthwise_conv2d conv2d_transpose pool2d fc mul matmul scale softmax batch_norm instance_norm layer_norm lrn norm
affine_channel dropout nearest_interp bilinear_interp grid_sampler pad2d crop shuffle_channel
relu relu6 leaky_relu relu_clipped prelu sigmoid tanh swish log exp abs floor hard_sigmoid sqrt rsqrt square softsign
gelu hard_swish reciprocal elementwise_add elementwise_sub elementwise_mul elementwise_div elementwise_max
fusion_elementwise_add_activation fusion_elementwise_sub_activation fusion_elementwise_mul_activation
fusion_elementwise_div_activation fusion_elementwise_max_activation negative power axpy cast increment
logical_and logical_or logical_xor logical_not less_than less_equal greater_than greater_equal equal not_equal is_empty
reshape reshape2 flatten flatten2 squeeze squeeze2 unsqueeze unsqueeze2 transpose transpose2 concat split stack slice
expand gather shape range assign assign_value fill_constant fill_constant_batch_size_like uniform_random
reduce_mean reduce_max reduce_sum reduce_prod mean arg_max top_k
prior_box density_prior_box anchor_generator box_coder box_clip decode_bboxes yolo_box multiclass_nms multiclass_nms2
generate_proposals roi_align collect_fpn_proposals distribute_fpn_proposals
lookup_table lookup_table_v2 lookup_table_dequant gru gru_unit lstm
sequence_pool sequence_pool_concat sequence_conv sequence_concat sequence_expand sequence_expand_as sequence_reshape
sequence_reverse sequence_softmax sequence_unpad sequence_arithmetic im2sequence lod_reset
crf_decoding ctc_align beam_search beam_search_decode
while conditional_block split_lod_tensor merge_lod_tensor read_from_array write_to_array
match_matrix_tensor var_conv_2d sequence_topk_avg_pooling attention_padding_mask search_fc search_seq_fc search_grnn
search_group_padding search_seq_depadding search_seq_softmax search_aligned_mat_mul
fake_quantize_moving_average_abs_max fake_dequantize_max_abs fake_quantize_range_abs_max
fake_quantize_dequantize_moving_average_abs_max fake_channel_wise_dequantize_max_abs
"""


def test_every_operator_of_paddle_lite_is_listed():
    listed = {name for names in operators.operators(ROOT / "core/import/paddle/ops").values() for name in names}
    assert set(PADDLE_LITE.split()) - listed == set()
