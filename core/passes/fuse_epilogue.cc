// Makes the addition of a shortcut, and then an activation, part of the product before them.
#include <algorithm>

#include "core/graph/ops/linear.h"
#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

// False if one of the two is sure, or likely, to be broadcast.
bool look_alike(const TensorType& a, const TensorType& b) {
  return a.shape && b.shape &&
         std::equal(a.shape->begin(), a.shape->end(), b.shape->begin(), b.shape->end(),
                    [](int64_t x, int64_t y) { return (x == 1) == (y == 1); });
}

void fuse_residual(Rewriter& rewriter, const Node& node) {
  if (!look_alike(rewriter.type(node.inputs[0]), rewriter.type(node.inputs[1]))) return;
  // The fused product takes the addition's place, so prefer the one that has less far to move.
  const size_t later = rewriter.precedes(node.inputs[0], node.inputs[1]) ? 1 : 0;
  for (const size_t side : {later, 1 - later}) {
    const Node* product = match_open_product(rewriter, node.inputs[side]);
    if (product == nullptr || product->input(op::kResidualInput) != kNoValue) continue;
    std::vector<ValueId> inputs = product->inputs;
    inputs.resize(op::kResidualInput + 1, kNoValue);
    inputs[op::kResidualInput] = node.inputs[1 - side];
    rewriter.set_node_name(product->name);
    rewriter.replace(node.outputs[0], rewriter.add(product->op, inputs));
    return;
  }
}

}  // namespace

void fuse_epilogue(Rewriter& rewriter, const Node& node) {
  if (match(rewriter, node.outputs[0], op::BinaryKind::kAdd) != nullptr) return fuse_residual(rewriter, node);
  const auto* unary = node.op.as<op::Unary>();
  if (unary == nullptr || !unary->is_activation()) return;
  if (const Node* product = match_open_product(rewriter, node.inputs[0])) {
    rewriter.set_node_name(product->name);
    rewriter.replace(node.outputs[0], rewriter.add(with_activation(product->op, *unary), product->inputs));
  }
}

}  // namespace oarlock::passes
