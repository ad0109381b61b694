#include "core/graph/ops/linear.h"

#include <array>

#include "core/graph/formulas.h"
#include "core/graph/ops/numeric.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {

op::Window read_window(SourceNode& node, const Dims& kernel) {
  enum AutoPad { kNotSet, kValid, kSameUpper, kSameLower };
  op::Window window = op::Window::dense(kernel);
  window.strides = node.dims("strides", window.strides);
  window.dilations = node.dims("dilations", window.dilations);
  const std::span<const int64_t> pads = node.integers("pads");
  const size_t automatic = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (automatic == kSameUpper) window.padding = op::Padding::kSameUpper;
  if (automatic == kSameLower) window.padding = op::Padding::kSameLower;
  if (automatic == kNotSet && !pads.empty()) {
    window.pads_begin = Dims(pads.first(pads.size() / 2));
    window.pads_end = Dims(pads.subspan(pads.size() / 2));
  }
  op::check(window, kernel.rank());
  return window;
}

Dims read_kernel(SourceNode& node, Term weights) {
  if (const Dims stated = node.dims("kernel_shape"); !stated.empty()) return stated;
  require(weights.rank() >= 3, "the weights need at least three axes");
  const Dims kernel = weights.type().shape->slice(2, weights.rank());
  support(kernel.is_known(), "the kernel's size is not known when the model is loaded");
  return kernel;
}

Term convolve(SourceNode& node, Term x, Term weights, Term bias) {
  const op::Conv conv{read_window(node, read_kernel(node, weights)), node.integer("group", 1)};
  const int rank = conv.window.rank() + 2;
  return x.channels_last(rank).apply(conv, {weights, bias}).channels_first(rank);
}

Term numpy_matmul(Term a, Term b) {
  const bool a_is_vector = a.has_rank(1);
  const bool b_is_vector = b.has_rank(1);
  Term product = matmul(a_is_vector ? a.unsqueeze({0}) : a, b_is_vector ? b.unsqueeze({0}) : b, b_is_vector);
  if (a_is_vector) product = product.squeeze({-2});
  return b_is_vector ? product.squeeze({-1}) : product;
}

Term general_matmul(SourceNode& node, Term a, Term b, Term c) {
  const bool is_vector = a.has_rank(1);
  const op::MatMul product{node.flag("transA") && !is_vector, node.flag("transB")};
  const float alpha = node.real("alpha", 1.0F);
  const float beta = node.real("beta", 1.0F);
  // Integers are scaled in floating point.
  const auto scaled = [](Term x, float factor) {
    if (factor == 1) return x;
    return is_float(x.dtype()) ? x * factor : (x.cast(DType::kFloat64) * factor).cast(x.dtype());
  };
  const Term addend = c && beta != 0 ? scaled(c, beta) : Term();
  const int64_t columns = b.static_size(product.transpose_b ? 0 : 1);
  const bool is_bias = addend && alpha == 1 && columns != kUnknownDim && addend.static_count() == columns &&
                       (addend.has_rank(1) || (addend.has_rank(2) && addend.static_size(0) == 1));
  Term y = scaled((is_vector ? a.unsqueeze({0}) : a).apply(product, {b, is_bias ? addend.flat() : Term()}), alpha);
  if (is_vector) y = y.squeeze({0});
  return addend && !is_bias ? y + addend : y;
}

namespace {

Term conv(SourceNode& node) { return convolve(node, node.input(0), node.input(1), node.input(2)); }
Term gemm(SourceNode& node) { return general_matmul(node, node.input(0), node.input(1), node.input(2)); }
Term determinant(SourceNode& node) { return node.input(0).apply(op::Determinant{}); }
Term mat_mul(SourceNode& node) { return numpy_matmul(node.input(0), node.input(1)); }

Term conv_transpose(SourceNode& node) {
  op::ConvTranspose conv{read_window(node, read_kernel(node, node.input(1))), node.integer("group", 1),
                         node.dims("output_padding"), node.dims("output_shape")};
  const int rank = conv.window.rank() + 2;
  if (conv.output_size.rank() == rank) conv.output_size = conv.output_size.slice(2, rank);
  return node.input(0).channels_last(rank).apply(conv, {node.input(1), node.input(2)}).channels_first(rank);
}

Term causal_conv_with_state(SourceNode& node) {
  const Term x = node.input(0);
  const Term weights = node.input(1);
  op::Conv conv{op::Window::dense(read_kernel(node, weights)), weights.static_size(0)};
  support(conv.groups != kUnknownDim, "the number of channels is not known when the model is loaded");
  conv.window.dilations = {node.integer("dilation", 1)};
  op::check(conv.window, 1);
  if (node.choice("activation", {"none", "silu", "swish"}) != 0) conv.activation = {op::UnaryKind::kSwish, 1};
  const int64_t history = conv.window.extent(0) - 1;
  const Term padded = node.input(3) ? join({node.input(3), x}, 2) : x.pad(2, history, 0);
  node.set_output(1, padded.slice(2, x.size(2), INT64_MAX));
  // One extra sample, cut off again, lets an empty input through.
  const bool may_be_empty = x.static_size(2) <= 0;
  conv.window.pads_end = {may_be_empty ? 1 : 0};
  const Term y = padded.channels_last(3).apply(conv, {weights, node.input(2)}).channels_first(3);
  return may_be_empty ? y.slice(2, 0, -1) : y;
}

// Every group's product is computed and the chosen ones are kept, which needs no copy of the weights for each token.
Term grouped_matmul(SourceNode& node) {
  const Term x = node.input(0);
  const Term groups = node.input(2);
  Term products = matmul(x, node.input(1), node.flag("transB"));
  if (node.input(3)) products = products + node.input(3).unsqueeze({1});
  const Term rows = products.reshape(x.ints({products.count(0, 2), products.size(2)}));
  return rows.gather(groups.cast(DType::kInt64) * x.size(0) + count_to(x.size(0)).unsqueeze({1}));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"CausalConvWithState", causal_conv_with_state},
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"Det", determinant},
    {"Einsum", [](SourceNode& node) { return einsum(node.text("equation"), node.inputs()); }},
    {"Gemm", gemm},
    {"GroupedMatMul", grouped_matmul},
    {"MatMul", mat_mul},
});

}  // namespace

std::span<const Operator> linear_operators() { return kOperators; }

}  // namespace oarlock::onnx
