// exp(s) / sum(exp(s)) and s - log(sum(exp(s))), where s = x - max(x), become one Softmax.
#include "core/graph/ops/reduction.h"
#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

struct Reduction {
  ValueId input = kNoValue;
  int64_t axis = 0;  // Negative only if the rank is unknown.
  friend bool operator==(const Reduction&, const Reduction&) = default;
};

// `value` as a reduction along one axis, which it keeps.
std::optional<Reduction> match_reduction(const Rewriter& rewriter, ValueId value, op::ReduceKind kind) {
  const Node* node = rewriter.producer<op::Reduce>(value);
  if (node == nullptr || node->op.as<op::Reduce>()->kind != kind || !node->op.as<op::Reduce>()->keep_dims) return {};
  const Tensor axes = rewriter.constant_of(node->input(1));
  const std::optional<Shape> shape = rewriter.type(value).shape;
  if (axes.size() != 1) return {};
  const int64_t axis = axes.to_ints()[0];
  return Reduction{node->inputs[0], shape ? normalize_axis(axis, shape->rank()) : axis};
}

}  // namespace

void recognize_softmax(Rewriter& rewriter, const Node& node) {
  const auto* last = node.op.as<op::Binary>();
  if (last == nullptr || !is_float(rewriter.dtype(node.outputs[0]))) return;
  const Node* log = last->kind == op::BinaryKind::kSub ? match(rewriter, node.inputs[1], op::UnaryKind::kLog) : nullptr;
  if (log == nullptr && last->kind != op::BinaryKind::kDiv) return;
  const auto sum = match_reduction(rewriter, log != nullptr ? log->inputs[0] : node.inputs[1], op::ReduceKind::kSum);
  const Node* power = sum ? match(rewriter, sum->input, op::UnaryKind::kExp) : nullptr;
  if (power == nullptr || node.inputs[0] != (log != nullptr ? power->inputs[0] : sum->input)) return;
  const Node* shift = match(rewriter, power->inputs[0], op::BinaryKind::kSub);
  if (shift == nullptr) return;
  const ValueId x = shift->inputs[0];
  if (match_reduction(rewriter, shift->inputs[1], op::ReduceKind::kMax) != Reduction{x, sum->axis}) return;
  rewriter.replace(node.outputs[0], rewriter.add(op::Softmax{sum->axis, log != nullptr}, {x}));
}

}  // namespace oarlock::passes
