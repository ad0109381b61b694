#include "core/graph/graph.h"

#include "core/base/text.h"

namespace oarlock {

TensorType TensorType::of(const Tensor& tensor) {
  if (tensor.is_list()) return {tensor.dtype(), std::nullopt, true};
  return {tensor.dtype(), tensor.shape()};
}

bool TensorType::admits(const Tensor& tensor) const {
  if (!tensor.defined() || tensor.dtype() != dtype || tensor.is_list() != is_list) return false;
  if (is_list || !shape) return true;
  return std::equal(shape->begin(), shape->end(), tensor.shape().begin(), tensor.shape().end(),
                    [](int64_t wanted, int64_t given) { return wanted == kUnknownDim || wanted == given; });
}

void append_text(std::string& text, const TensorType& type) {
  if (type.is_list) text += "list of ";
  text += name_of(type.dtype);
  if (type.shape && !type.is_list) text += concat(' ', *type.shape);
}

std::string describe(const Node& node) {
  return node.name.empty() ? std::string(node.op.name()) : concat(node.op.name(), ' ', quote(node.name));
}

std::vector<uint32_t> count_uses(const Graph& graph) {
  std::vector<uint32_t> uses(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != kNoValue) ++uses[input];
    }
  }
  for (const Port& output : graph.outputs) ++uses[output.value];
  return uses;
}

}  // namespace oarlock
