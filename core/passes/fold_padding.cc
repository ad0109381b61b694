// Zeros padded around an image become part of the convolution that reads it.
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {

void fold_padding(Rewriter& rewriter, const Node& node) {
  const auto* conv = node.op.as<op::Conv>();
  if (conv == nullptr || conv->window.padding != op::Padding::kExplicit) return;
  const Node* pad = rewriter.producer<op::Pad>(node.inputs[op::kDataInput]);
  if (pad == nullptr || pad->op.as<op::Pad>()->mode != op::PadMode::kConstant) return;
  if (pad->input(2) != kNoValue && rewriter.scalar_of(pad->input(2)) != 0.0) return;
  const Tensor constant = rewriter.constant_of(pad->inputs[1]);
  if (!constant.defined()) return;

  const std::vector<int64_t> pads = constant.to_ints();
  const size_t rank = pads.size() / 2;
  op::Conv padded = *conv;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t before = pads[axis];
    const int64_t after = pads[rank + axis];
    if (before == 0 && after == 0) continue;
    if (axis == 0 || axis == rank - 1 || std::min(before, after) < 0 || std::max(before, after) > INT16_MAX) return;
    padded.window.pads_begin[static_cast<int>(axis) - 1] += before;
    padded.window.pads_end[static_cast<int>(axis) - 1] += after;
  }
  std::vector<ValueId> inputs = node.inputs;
  inputs[op::kDataInput] = pad->inputs[0];
  rewriter.replace(node.outputs[0], rewriter.add(padded, inputs));
}

}  // namespace oarlock::passes
