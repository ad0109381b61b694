// Moves the work of a squeeze-and-excite gate from the image to the gate, which has one number for each channel.
#include <algorithm>

#include "core/graph/ops/linear.h"
#include "core/graph/ops/reduction.h"
#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

using op::BinaryKind;

bool is_one_pixel(const TensorType& type) {
  return type.shape && type.shape->rank() >= 3 && type.shape->count(1, type.shape->rank() - 1) == 1;
}

// x + x * gate is x * (gate + 1).
void merge_shortcut(Rewriter& rewriter, const Node& sum) {
  for (size_t side = 0; side < 2; ++side) {
    const ValueId x = sum.inputs[side];
    const Node* product = match(rewriter, sum.inputs[1 - side], BinaryKind::kMul);
    if (product == nullptr || rewriter.uses(product->outputs[0]) != 1) continue;
    if (product->inputs[0] != x && product->inputs[1] != x) continue;
    const ValueId gate = product->inputs[product->inputs[0] == x ? 1 : 0];
    if (!is_one_pixel(rewriter.type(gate))) continue;
    const ValueId widened = rewriter.binary(BinaryKind::kAdd, gate, rewriter.scalar(1, rewriter.dtype(gate)));
    return rewriter.replace(sum.outputs[0], rewriter.binary(BinaryKind::kMul, x, widened));
  }
}

bool is_pointwise(const op::Window& window) {
  const Dims ones = Dims::filled(window.rank(), 1);
  const Dims zeros = Dims::filled(window.rank(), 0);
  return window.kernel == ones && window.strides == ones &&
         (window.padding != op::Padding::kExplicit || (window.pads_begin == zeros && window.pads_end == zeros));
}

// The mean of a pointwise convolution is the convolution of the mean. The gate then no longer waits for the
// convolution's result, which need never be stored whole.
void average_first(Rewriter& rewriter, const Node& mean) {
  const Node* node = rewriter.producer<op::Conv>(mean.inputs[0]);
  const Tensor axes = rewriter.constant_of(mean.input(1));
  if (node == nullptr || !axes.defined() || node->input(op::kResidualInput) != kNoValue) return;
  const op::Conv& conv = *node->op.as<op::Conv>();
  const Tensor weights = rewriter.constant_of(node->inputs[op::kWeightInput]);
  if (!conv.activation.is_identity() || !is_pointwise(conv.window) || !weights.defined()) return;
  if (weights.shape()[1] * conv.groups > weights.shape()[0]) return;  // The input would be the larger to read.
  for (const int64_t listed : axes.to_ints()) {
    const int axis = normalize_axis(listed, weights.rank());
    if (axis == 0 || axis == weights.rank() - 1) return;
  }
  std::vector<ValueId> inputs = node->inputs;
  inputs[op::kDataInput] = rewriter.add(mean.op, {inputs[op::kDataInput], mean.inputs[1]});
  rewriter.replace(mean.outputs[0], rewriter.add(conv, inputs));
}

}  // namespace

void shorten_gates(Rewriter& rewriter, const Node& node) {
  if (!is_float(rewriter.dtype(node.outputs[0]))) return;
  if (match(rewriter, node.outputs[0], BinaryKind::kAdd) != nullptr) return merge_shortcut(rewriter, node);
  const auto* reduce = node.op.as<op::Reduce>();
  if (reduce != nullptr && reduce->kind == op::ReduceKind::kMean && reduce->keep_dims) average_first(rewriter, node);
}

}  // namespace oarlock::passes
