// Reductions, normalisations and pooling.
#include <algorithm>

#include "core/backends/cuda/lowering.h"
#include "core/base/checked.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/reduction.h"
#include "core/graph/ops/rules.h"

namespace oarlock::cuda {
namespace {

// How many parts to cut a reduction into, so that a few long lines still fill the card.
int parts_of(int outer, int length, int inner) {
  constexpr int kLinesToFill = 16384;
  const int share = inner == 1 ? 2048 : 256;
  return length <= 2 * share ? 1
                             : std::min(ceil_div(length, share), ceil_div(kLinesToFill, outer * ceil_div(inner, 4)));
}

// Reduces axes [first, last) of a dense view to size 1.
View reduce_axes(Lowering& lowering, View x, int first, int last, Rows::Kind kind, bool is_mean, DType type) {
  Shape shape = x.shape;
  std::fill(shape.begin() + first, shape.begin() + last, 1);
  Rows rows = {kind, x.type, type, x.count(0, first), x.count(first, last), x.count(last, x.rank()), 1, 1};
  if (is_mean) rows.constant = 1.0F / static_cast<float>(rows.length);
  if (const int parts = parts_of(rows.outer, rows.length, rows.inner); parts > 1) {
    const View partial = lowering.temporary(DType::kFloat32, {rows.outer, parts, rows.inner});
    lowering.add(
        {.kind = Step::kRows, .rows = {kind, x.type, partial.type, rows.outer, rows.length, rows.inner, parts, 1}},
        {partial, x});
    x = partial;
    rows.source = partial.type;
    rows.length = parts;
  }
  const View result = lowering.temporary(type, shape);
  lowering.add({.kind = Step::kRows, .rows = rows}, {result, x});
  return result;
}

void reduce(Lowering& lowering, uint32_t mask, op::ReduceKind kind) {
  constexpr Rows::Kind kKinds[] = {Rows::kSum, Rows::kSum, Rows::kMax, Rows::kMin, Rows::kProduct};
  View x = lowering.dense(lowering.input(0));
  // Sums and products outgrow float16.
  const bool is_bounded = kind != op::ReduceKind::kSum && kind != op::ReduceKind::kProduct;
  const DType type = lowering.result_type(is_bounded && x.type == DType::kFloat16);
  for (int last = x.rank(); last > 0; --last) {
    int first = last;
    while (first > 0 && op::has_axis(mask, first - 1)) --first;
    if (first == last) continue;
    const bool is_final = (mask & ((1U << first) - 1)) == 0;
    x = reduce_axes(lowering, x, first, last, kKinds[static_cast<int>(kind)], kind == op::ReduceKind::kMean,
                    is_final ? type : DType::kFloat32);
    last = first + 1;
  }
  lowering.set_output(*x.reshaped(lowering.output_shape()));
}

// The axes must be known, which for a result with axes of size 1 its shape does not promise.
bool accepts_reduce(const Node& node, std::span<const Value> values) {
  const ValueId axes = node.input(1);
  return is_float(values[node.outputs[0]].type.dtype) && (axes == kNoValue || values[axes].constant.defined());
}

void lower_reduce(Lowering& lowering) {
  const int rank = lowering.input_shape(0).rank();
  const uint32_t mask =
      lowering.has_input(1) ? op::axis_mask(op::to_dims(*lowering.known_input(1)), rank) : (1U << rank) - 1;
  reduce(lowering, mask, lowering.op<op::Reduce>().kind);
}

void lower_softmax(Lowering& lowering) {
  const op::Softmax& softmax = lowering.op<op::Softmax>();
  const View x = lowering.dense(lowering.input(0));
  const int axis = normalize_axis(softmax.axis, x.rank());
  const View result = lowering.temporary(lowering.result_type(x.type == DType::kFloat16), x.shape);
  const Rows rows = {softmax.log ? Rows::kLogSoftmax : Rows::kSoftmax,
                     x.type,
                     result.type,
                     x.count(0, axis),
                     x.size(axis),
                     x.count(axis + 1, x.rank()),
                     1};
  lowering.add({.kind = Step::kRows, .rows = rows}, {result, x});
  lowering.set_output(result);
}

void lower_layer_norm(Lowering& lowering) {
  const View x = lowering.dense(lowering.input(0));
  const View result = lowering.temporary(lowering.result_type(true), x.shape);
  const Rows rows = {Rows::kLayerNorm, x.type, result.type, x.count(0, x.rank() - 1),
                     x.size(-1),       1,      1,           lowering.op<op::LayerNorm>().epsilon};
  lowering.add({.kind = Step::kRows, .rows = rows}, {result, x, lowering.floats(1), lowering.floats(2)});
  lowering.set_output(result);
}

void pool(Lowering& lowering, op::PoolKind kind, bool adaptive, const Window& window) {
  constexpr Pool::Kind kKinds[] = {Pool::kMax, Pool::kAverage, Pool::kAveragePadded};
  const View x = lowering.dense(lowering.input(0));
  const View result = lowering.temporary(x.type, lowering.output_shape());
  lowering.add({.kind = Step::kPool, .pool = {x.type, kKinds[static_cast<int>(kind)], adaptive, window, x.size(-1)}},
               {result, x});
  lowering.set_output(result);
}

bool accepts_pool(const Node& node, std::span<const Value> values) {
  return is_float(values[node.outputs[0]].type.dtype) && node.outputs.size() == 1 &&
         fits(node.op.as<op::Pool>()->window);
}

void lower_pool(Lowering& lowering) {
  const op::Pool& attributes = lowering.op<op::Pool>();
  const Shape& input = lowering.input_shape(0);
  pool(lowering, attributes.kind, false,
       to_window(attributes.window, op::place(attributes.window, spatial_axes(input)), input));
}

bool accepts_adaptive_pool(const Node& node, std::span<const Value> values) {
  return is_float(values[node.outputs[0]].type.dtype) && node.op.as<op::AdaptivePool>()->output.rank() <= 2;
}

void lower_adaptive_pool(Lowering& lowering) {
  const op::PoolKind kind = lowering.op<op::AdaptivePool>().kind;
  const Dims output = spatial_axes(lowering.output_shape());
  if (output.count() == 1) {
    return reduce(lowering, ((1U << output.rank()) - 1) << 1,
                  kind == op::PoolKind::kMax ? op::ReduceKind::kMax : op::ReduceKind::kMean);
  }
  const op::Window window = op::Window::dense(Dims::filled(output.rank(), 1));
  pool(lowering, kind, true, to_window(window, {window.pads_begin, window.pads_end, output}, lowering.input_shape(0)));
}

constexpr OperatorRule kRules[] = {
    {&kOpKind<op::Reduce>, lower_reduce, accepts_reduce},
    {&kOpKind<op::Softmax>, lower_softmax, nullptr},
    {&kOpKind<op::LayerNorm>, lower_layer_norm, nullptr},
    {&kOpKind<op::Pool>, lower_pool, accepts_pool},
    {&kOpKind<op::AdaptivePool>, lower_adaptive_pool, accepts_adaptive_pool},
};

}  // namespace

std::span<const OperatorRule> reduction_rules() { return kRules; }

}  // namespace oarlock::cuda
