#include "core/graph/folding.h"

#include <algorithm>

#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"

namespace oarlock {

uint64_t folding_work(const Node& node, std::span<const Value> values) {
  double read = 0;
  for (const ValueId input : node.inputs) {
    if (input == kNoValue) continue;
    if (!values[input].constant.defined()) return 0;
    read += static_cast<double>(values[input].constant.size());
  }
  if (node.op.kind().is_view || node.op.is<op::ShapeOf>()) return 0;
  double written = 0;
  for (const ValueId output : node.outputs) {
    if (values[output].type.is_known()) written += static_cast<double>(values[output].type.shape->count());
  }
  if (node.op.is<op::Slice>() || node.op.is<op::Gather>()) return static_cast<uint64_t>(written);
  if (node.op.is<op::MatMul>() || node.op.is<op::Conv>() || node.op.is<op::ConvTranspose>()) {
    constexpr double kProductsPerElement = 16;
    const Shape& shape = values[node.inputs[node.op.is<op::MatMul>() ? 0 : 1]].constant.shape();
    const int64_t depth = node.op.is<op::MatMul>() ? shape.back() : shape.count(1, shape.rank());
    written *= 1 + static_cast<double>(depth) / kProductsPerElement;
  }
  return static_cast<uint64_t>(std::min(std::max(read, written), 1e18));
}

}  // namespace oarlock
