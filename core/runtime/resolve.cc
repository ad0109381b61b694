#include "core/runtime/resolve.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/graph/folding.h"
#include "core/graph/inference.h"
#include "core/graph/ops/movement.h"

namespace oarlock {
namespace {

// Room for a 512 x 512 attention mask. Anything larger is cheaper to compute in each run than to keep in each plan.
constexpr int64_t kMaxFoldedElements = 1 << 18;
// Of one plan. After this only shape arithmetic is folded.
constexpr uint64_t kMostWork = 1 << 26;
constexpr uint64_t kShapeElements = 256;

bool are_known(std::span<const ValueId> ids, std::span<const Value> values) {
  return std::all_of(ids.begin(), ids.end(), [&](ValueId id) { return id == kNoValue || values[id].type.is_known(); });
}

}  // namespace

Resolution resolve(const Graph& graph, std::span<const Tensor> inputs, Evaluator evaluate) {
  Resolution resolution{graph.values, {}};
  std::vector<Value>& values = resolution.values;
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_tensor_size(inputs[i].dtype(), inputs[i].shape());
    values[graph.inputs[i].value].type = TensorType::of(inputs[i]);
  }

  uint64_t work = 0;
  resolution.nodes.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    infer_types(node, values);
    const uint64_t more = folding_work(node, values);
    if ((more <= kShapeElements || work + more <= kMostWork) && try_fold(node, values, evaluate, kMaxFoldedElements)) {
      work += more;
      resolution.nodes.push_back(NodeState::kFolded);
    } else if (node.subgraphs.empty() && are_known(node.inputs, values) && are_known(node.outputs, values)) {
      resolution.nodes.push_back(NodeState::kFixed);
    } else {
      resolution.nodes.push_back(NodeState::kDynamic);
    }
  }
  return resolution;
}

bool moves_no_data(const Node& node, std::span<const Value> values) {
  if (node.op.kind().is_view) return true;
  const auto* transpose = node.op.as<op::Transpose>();
  if (transpose == nullptr) return false;
  const Shape& shape = *values[node.inputs[0]].type.shape;
  int64_t previous = -1;
  for (int i = 0; i < shape.rank(); ++i) {
    const int axis =
        transpose->permutation.empty() ? shape.rank() - 1 - i : normalize_axis(transpose->permutation[i], shape.rank());
    if (shape[axis] == 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

}  // namespace oarlock
