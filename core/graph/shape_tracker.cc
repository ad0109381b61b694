#include "core/graph/shape_tracker.h"

#include "core/graph/ops/movement.h"

namespace oarlock {
namespace {

bool is_short_index(const TensorType& type) {
  return (type.dtype == DType::kInt64 || type.dtype == DType::kInt32) && type.is_known() && type.shape->rank() <= 1 &&
         type.shape->count() <= int64_t{2} * kMaxRank;
}

}  // namespace

Tensor ShapeTracker::entries(ValueId value) const {
  const Value& known = graph().values[value];
  if (!is_short_index(known.type)) return {};
  if (known.constant.defined()) return Tensor::from_ints(known.constant.to_ints()).reshaped(known.constant.shape());
  if (const auto found = partial_.find(value); found != partial_.end()) return found->second;
  Tensor unknown(DType::kInt64, *known.type.shape);
  std::ranges::fill(unknown.values<int64_t>(), kUnknownEntry);
  return unknown;
}

// Operators that only move elements carry the unknown entries along like any other number.
Tensor ShapeTracker::follow(const Node& node) const {
  if (node.op.is<op::ShapeOf>()) {
    Tensor sizes = Tensor::from_ints(type(node.inputs[0]).shape->span());
    std::ranges::replace(sizes.values<int64_t>(), kUnknownDim, kUnknownEntry);
    return sizes;
  }
  if (node.op.is<op::Cast>()) return entries(node.inputs[0]);
  const bool joins = node.op.is<op::Concat>();
  if (!joins && !node.op.kind().is_view && !node.op.is<op::Gather>() && !node.op.is<op::Slice>()) return {};
  std::vector<Tensor> inputs;
  for (const ValueId input : node.inputs) {
    inputs.push_back(joins || inputs.empty() ? entries(input) : constant_of(input));
    if (input != kNoValue && !inputs.back().defined()) return {};
  }
  return evaluator()(node, inputs)[0];
}

void ShapeTracker::append(Node node) {
  const ValueId output = node.outputs[0];
  const Tensor result = is_short_index(graph().values[output].type) ? follow(node) : Tensor();
  if (result.defined()) {
    if (std::ranges::count(result.values<int64_t>(), kUnknownEntry) == 0) {
      const Node narrow{op::Cast{dtype(output)}, {0}, {1}};
      graph().values[output].constant = evaluator()(narrow, {&result, 1})[0];
      return;
    }
    partial_.emplace(output, result);
  }
  Builder::append(std::move(node));
}

}  // namespace oarlock
