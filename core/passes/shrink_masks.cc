// Exporters expand an attention mask to the size of the scores, and convert it again in every layer. Attention
// broadcasts its mask, so the conversion can work on what was there before the expansion.
#include <algorithm>

#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

constexpr size_t kMaskInput = 3;
constexpr int kMaxDepth = 4;

// A value that gives `value` when it is broadcast.
ValueId unexpanded(Rewriter& rewriter, ValueId value, int depth) {
  const Node* node = rewriter.producer(value);
  if (node == nullptr || depth == kMaxDepth) return value;
  const Op& op = node->op;
  if (op.is<op::Expand>()) return unexpanded(rewriter, node->inputs[0], depth + 1);
  if (!op.is<op::Where>() && !op.is<op::Cast>() && !op.is<op::Binary>() && !op.is<op::Unary>()) return value;
  std::vector<ValueId> inputs = node->inputs;
  for (ValueId& input : inputs) input = unexpanded(rewriter, input, depth + 1);
  return inputs == node->inputs ? value : rewriter.add(op, inputs);
}

bool is_all_zeros(const Tensor& tensor) {
  const auto* bytes = tensor.data<std::byte>();
  return tensor.defined() && std::all_of(bytes, bytes + tensor.bytes(), [](std::byte b) { return b == std::byte{0}; });
}

}  // namespace

void shrink_masks(Rewriter& rewriter, const Node& node) {
  if (!node.op.is<op::Attention>() || node.input(kMaskInput) == kNoValue) return;
  std::vector<ValueId> inputs = node.inputs;
  inputs[kMaskInput] = unexpanded(rewriter, inputs[kMaskInput], 0);
  if (is_all_zeros(rewriter.constant_of(inputs[kMaskInput]))) inputs.resize(kMaskInput);
  if (inputs != node.inputs) rewriter.replace(node.outputs[0], rewriter.add(node.op, inputs));
}

}  // namespace oarlock::passes
