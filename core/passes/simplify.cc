// Removes what exporters leave behind: operators that change nothing, and shape arithmetic on known axes.
#include <algorithm>
#include <array>

#include "core/graph/ops/movement.h"
#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

bool slices_nothing_off(const Rewriter& rewriter, const Node& slice) {
  std::optional<Shape> shape = rewriter.type(slice.inputs[0]).shape;
  std::array<Tensor, 5> given;
  for (size_t input = 1; input < given.size(); ++input) {
    given[input] = rewriter.constant_of(slice.input(input));
    if (slice.input(input) != kNoValue && !given[input].defined()) return false;
  }
  if (!shape) return false;
  // What keeps all of the longest axis that there could be keeps all of any.
  std::ranges::replace(*shape, kUnknownDim, INT64_MAX);
  const auto optional = [&](size_t input) { return given[input].defined() ? &given[input] : nullptr; };
  const op::Slice::Ranges ranges = op::Slice::ranges(*shape, given[1], given[2], optional(3), optional(4));
  return ranges.shape == *shape && std::ranges::count(ranges.steps, 1) == shape->rank();
}

// The value that `node` merely repeats, or kNoValue.
ValueId repeated_value(const Rewriter& rewriter, const Node& node) {
  const ValueId output = node.outputs[0];
  if (const auto* unary = node.op.as<op::Unary>(); unary != nullptr && unary->is_identity()) return node.inputs[0];
  if (node.op.is<op::Cast>() && rewriter.dtype(node.inputs[0]) == rewriter.dtype(output)) return node.inputs[0];
  if (node.op.is<op::Concat>() && node.inputs.size() == 1) return node.inputs[0];
  if (node.op.is<op::Slice>() && slices_nothing_off(rewriter, node)) return node.inputs[0];
  if (node.op.kind().is_view || node.op.is<op::Expand>()) {
    const TensorType type = rewriter.type(output);
    if (type.is_known() && type == rewriter.type(node.inputs[0])) return node.inputs[0];
  }
  if (const auto scaled = match_scaled(rewriter, output); scaled && scaled->scalar == 1) return scaled->value;
  if (const auto shifted = match_shifted(rewriter, output); shifted && shifted->scalar == 0) return shifted->value;
  return kNoValue;
}

// A Gather or Slice of a shape is a constant if it picks only known axes, whatever the others turn out to be.
void fold_known_axes(Rewriter& rewriter, const Node& node) {
  const Node* shape_of = rewriter.producer<op::ShapeOf>(node.inputs[0]);
  if (shape_of == nullptr) return;
  const std::optional<Shape> shape = rewriter.type(shape_of->inputs[0]).shape;
  if (!shape) return;
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = rewriter.ints(shape->span());
  const ValueId picked = rewriter.add(node.op, inputs);
  const Tensor axes = rewriter.constant_of(picked);
  if (!axes.defined()) return;
  const std::span<int64_t> sizes = axes.values<int64_t>();
  if (std::find(sizes.begin(), sizes.end(), kUnknownDim) == sizes.end()) rewriter.replace(node.outputs[0], picked);
}

}  // namespace

void simplify(Rewriter& rewriter, const Node& node) {
  if (const ValueId repeated = repeated_value(rewriter, node); repeated != kNoValue) {
    rewriter.replace(node.outputs[0], repeated);
  } else if (node.op.is<op::Gather>() || node.op.is<op::Slice>()) {
    fold_known_axes(rewriter, node);
  }
}

}  // namespace oarlock::passes
