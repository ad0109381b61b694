// Quantised operators are computed in floating point, between a dequantisation and a quantisation.
#include <array>
#include <cstdlib>

#include "core/base/function_ref.h"
#include "core/graph/ops/linear.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {
namespace {

using op::UnaryKind;

// Shapes a scale or a zero point so that it broadcasts against x, whether it is for all of x, an axis or blocks.
Term spread(Term parameter, Term x, int64_t axis, int64_t block = 0) {
  if (!parameter || parameter.has_rank(0)) return parameter;
  if (parameter.static_count() == 1) return parameter.reshape(Dims());
  if (block > 0) return parameter.repeat(axis, block).slice(axis, 0, x.size(axis));
  return parameter.rank() == 1 ? parameter.along(x, axis) : parameter;
}

Term centre(Term x, Term zero, int64_t axis, DType dtype = DType::kFloat32) {
  return zero && zero.number() != 0.0 ? x.cast(dtype) - spread(zero, x, axis).cast(dtype) : x.cast(dtype);
}

Term dequantize(Term x, Term scale, Term zero, int64_t axis = -1) {
  return centre(x, zero, axis) * spread(scale, x, axis).cast(DType::kFloat32);
}

// The three inputs from `first` on are a tensor, its scale and its zero point.
Term dequantize(SourceNode& node, size_t first) {
  return dequantize(node.input(first), node.input(first + 1), node.input(first + 2));
}

// `steps` are real numbers that have been divided by the scale.
Term round_to(Term steps, Term zero, DType dtype) {
  support(is_integer(dtype) && size_of(dtype) <= 2, "only 8- and 16-bit integers can be quantised to");
  const auto levels = static_cast<float>(1 << (8 * size_of(dtype)));
  const float low = dtype <= DType::kInt64 ? -levels / 2 : 0;
  Term y = steps.widened().unary(UnaryKind::kRound);
  if (zero) y = y + zero.cast(y.dtype());
  return y.unary(UnaryKind::kClip, low, low + levels - 1).cast(dtype);
}

// The two inputs from `first` on are the scale and the zero point.
Term quantize(SourceNode& node, Term y, size_t first, DType fallback) {
  const Term zero = spread(node.input(first + 1), y, -1);
  return round_to(y / spread(node.input(first), y, -1).cast(y.dtype()), zero, zero ? zero.dtype() : fallback);
}

Term quantize_linear(SourceNode& node) {
  node.ignore({"saturate"});  // It concerns only 8-bit floats.
  const int64_t axis = node.integer("axis", 1);
  const int64_t block = node.integer("block_size", 0);
  const Term x = node.input(0);
  const Term zero = spread(node.input(2), x, axis, block);
  const DType precision =
      node.dtype("precision", is_float(node.input(1).dtype()) ? node.input(1).dtype() : DType::kFloat32);
  const Term steps = x.cast(precision) / spread(node.input(1), x, axis, block).cast(precision);
  return round_to(steps, zero, node.dtype("output_dtype", zero ? zero.dtype() : DType::kUInt8));
}

Term dequantize_linear(SourceNode& node) {
  const int64_t axis = node.integer("axis", 1);
  const int64_t block = node.integer("block_size", 0);
  const Term x = node.input(0);
  const Term y = dequantize(x, spread(node.input(1), x, axis, block), spread(node.input(2), x, axis, block));
  return y.cast(node.dtype("output_dtype", node.input(1).dtype()));
}

// The quantised tensor, its scale and its zero point.
std::array<Term, 3> quantize_dynamically(Term x) {
  const Term low = smaller(x.reduce(op::ReduceKind::kMin, {}, false), 0);
  const Term range = larger(x.reduce(op::ReduceKind::kMax, {}, false), 0) - low;
  const Term scale = where(equal(range, 0), 1, range / 255);
  const Term zero = round_to(0 - low / scale, {}, DType::kUInt8);
  return {round_to(x / scale, zero, DType::kUInt8), scale, zero};
}

Term dynamic_quantize_linear(SourceNode& node) {
  const std::array<Term, 3> outputs = quantize_dynamically(node.input(0));
  node.set_outputs(outputs);
  return outputs[0];
}

// Whether 8-bit values times the columns of `b` have no partial sum that float32 would round.
bool is_exact_in_float32(Term b, Term zero) {
  constexpr int64_t kLargestColumn = (1 << 24) / 255;
  const int64_t depth = b.static_size(b.has_rank(1) ? 0 : -2);
  if (depth != kUnknownDim && depth <= kLargestColumn / 255) return true;
  const Tensor weights = b.constant();
  const Tensor zeros = zero ? zero.cast(DType::kInt32).constant() : Tensor::scalar(int32_t{0});
  if (weights.rank() != 2 || size_of(weights.dtype()) != 1) return false;
  std::vector<int64_t> columns(static_cast<size_t>(weights.shape()[1]));
  if (zeros.size() != 1 && zeros.size() != columns.size()) return false;
  const bool is_signed = weights.dtype() == DType::kInt8;
  const size_t zero_step = zeros.size() == 1 ? 0 : 1;
  for (size_t i = 0; i < weights.size();) {
    for (size_t column = 0; column < columns.size(); ++column, ++i) {
      const int weight = is_signed ? weights.data<int8_t>()[i] : weights.data<uint8_t>()[i];
      columns[column] += std::abs(weight - zeros.data<int32_t>()[column * zero_step]);
    }
  }
  return std::ranges::all_of(columns, [](int64_t total) { return total <= kLargestColumn; });
}

Term integer_product(Term a, Term a_zero, Term b, Term b_zero, DType dtype = DType::kFloat32) {
  return numpy_matmul(centre(a, a_zero, -2, dtype), centre(b, b_zero, -1, dtype));
}

Term matmul_integer(SourceNode& node) {
  const DType dtype = is_exact_in_float32(node.input(1), node.input(3)) ? DType::kFloat32 : DType::kFloat64;
  return integer_product(node.input(0), node.input(2), node.input(1), node.input(3), dtype).cast(DType::kInt32);
}

Term conv_integer(SourceNode& node) {
  const Term x = centre(node.input(0), node.input(2), 1, DType::kFloat64);
  return convolve(node, x, centre(node.input(1), node.input(3), 0, DType::kFloat64), {}).cast(DType::kInt32);
}

Term product_scale(Term a, Term a_scale, Term b_scale) {
  return spread(a_scale, a, -2).cast(DType::kFloat32) * b_scale.cast(DType::kFloat32);
}

// Scales integer sums by one factor, in the order that integer kernels do, so that ties fall the same way.
Term requantize(Term sums, Term scale, Term y_scale, Term y_zero) {
  return round_to(sums * (scale / spread(y_scale, sums, -2).cast(DType::kFloat32)), spread(y_zero, sums, -2),
                  y_zero.dtype());
}

Term qlinear_matmul(SourceNode& node) {
  const Term sums = integer_product(node.input(0), node.input(2), node.input(3), node.input(5));
  return requantize(sums, product_scale(node.input(0), node.input(1), node.input(4)), node.input(6), node.input(7));
}

// Runs `function` on a channels-first tensor, whatever the node's layout.
Term in_layout(SourceNode& node, Term x, FunctionRef<Term(Term)> function) {
  if (!node.flag("channels_last")) return function(x);
  return function(x.channels_first(x.rank())).channels_last(x.rank());
}

Term qlinear_conv(SourceNode& node) {
  return in_layout(node, node.input(0), [&](Term x) {
    const Term bias = node.input(8) ? node.input(8).cast(DType::kFloat32) : Term();
    const Term sums = convolve(node, centre(x, node.input(2), 1), centre(node.input(3), node.input(5), 0), bias);
    return requantize(sums, spread(node.input(1) * node.input(4), sums, 1), node.input(6), node.input(7));
  });
}

Term qgemm(SourceNode& node) {
  const Term b = centre(node.input(3), node.input(5), node.flag("transB") ? 0 : 1);
  const Term a = centre(node.input(0), node.input(2), -1);
  Term sums = a.apply(op::MatMul{node.flag("transA"), node.flag("transB")}, {b});
  if (node.input(6)) sums = sums + node.input(6).cast(DType::kFloat32);
  const Term scale = node.input(1) * node.input(4) * node.real("alpha", 1.0F);
  return node.input(7) ? requantize(sums, scale, node.input(7), node.input(8)) : sums * scale;
}

Term scaled_product(const std::array<Term, 3>& a, Term b, Term b_scale, Term b_zero, Term bias) {
  const Term y = (integer_product(a[0], a[2], b, b_zero) * product_scale(a[0], a[1], b_scale)).cast(b_scale.dtype());
  return bias ? y + bias : y;
}

Term matmul_integer_to_float(SourceNode& node) {
  return scaled_product({node.input(0), node.input(2), node.input(4)}, node.input(1), node.input(3), node.input(5),
                        node.input(6));
}

Term dynamic_quantize_matmul(SourceNode& node) {
  return scaled_product(quantize_dynamically(node.input(0)), node.input(1), node.input(2), node.input(3),
                        node.input(4));
}

Term qattention(SourceNode& node) {
  const Term x = dequantize(node.input(0), node.input(3), node.input(6));
  const Term weights = dequantize(node.input(1), node.input(4), node.input(7));
  return self_attention(node, x, weights, node.input(2), node.input(5), node.input(8), {});
}

template <op::BinaryKind kKind>
Term qlinear_binary(SourceNode& node) {
  return quantize(node, combine(kKind, dequantize(node, 0), dequantize(node, 3)), 6, node.input(0).dtype());
}

Term finish_unary(SourceNode& node, Term y) { return quantize(node, y, 3, node.input(0).dtype()); }
Term qlinear_sigmoid(SourceNode& node) { return finish_unary(node, dequantize(node, 0).unary(UnaryKind::kSigmoid)); }

Term qlinear_leaky_relu(SourceNode& node) {
  return finish_unary(node, dequantize(node, 0).unary(UnaryKind::kLeakyRelu, node.real("alpha", 0.01F)));
}

Term qlinear_softmax(SourceNode& node) {
  const Term x = dequantize(node, 0);
  const int64_t axis = node.integer("axis", -1);
  if (node.integer("opset") >= 13) return finish_unary(node, x.apply(op::Softmax{axis}));
  return finish_unary(node, as_matrix(x, axis).apply(op::Softmax{}).reshape(x.shape()));
}

Term qlinear_average_pool(SourceNode& node) {
  return finish_unary(node, in_layout(node, dequantize(node, 0), [&](Term x) { return average_pool(node, x); }));
}

Term qlinear_global_average_pool(SourceNode& node) {
  const auto pool = [](Term x) { return x.reduce(op::ReduceKind::kMean, trailing_axes(x, 2), true); };
  return finish_unary(node, in_layout(node, dequantize(node, 0), pool));
}

Term qlinear_concat(SourceNode& node) {
  std::vector<Term> parts;
  for (size_t first = 2; first < node.inputs().size(); first += 3) parts.push_back(dequantize(node, first));
  return quantize(node, join(parts, node.integer("axis")), 0, node.input(2).dtype());
}

Term qlinear_where(SourceNode& node) {
  return quantize(node, where(node.input(0), dequantize(node, 1), dequantize(node, 4)), 7, node.input(1).dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"ConvInteger", conv_integer},
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"MatMulInteger", matmul_integer},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul},
    {"QuantizeLinear", quantize_linear},
    {"com.microsoft.DequantizeLinear", dequantize_linear},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul},
    {"com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float},
    {"com.microsoft.QAttention", qattention},
    {"com.microsoft.QGemm", qgemm},
    {"com.microsoft.QLinearAdd", qlinear_binary<op::BinaryKind::kAdd>},
    {"com.microsoft.QLinearAveragePool", qlinear_average_pool},
    {"com.microsoft.QLinearConcat", qlinear_concat},
    {"com.microsoft.QLinearConv", qlinear_conv},
    {"com.microsoft.QLinearGlobalAveragePool", qlinear_global_average_pool},
    {"com.microsoft.QLinearLeakyRelu", qlinear_leaky_relu},
    {"com.microsoft.QLinearMul", qlinear_binary<op::BinaryKind::kMul>},
    {"com.microsoft.QLinearSigmoid", qlinear_sigmoid},
    {"com.microsoft.QLinearSoftmax", qlinear_softmax},
    {"com.microsoft.QLinearWhere", qlinear_where},
    {"com.microsoft.QuantizeLinear", quantize_linear},
});

}  // namespace

std::span<const Operator> quantized_operators() { return kOperators; }

}  // namespace oarlock::onnx
