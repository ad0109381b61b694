#include <array>

#include "core/graph/ops/lists.h"
#include "core/import/onnx/operator_table.h"

namespace oarlock::onnx {
namespace {

Term sequence_empty(SourceNode& node) { return node.constant(Tensor::list(node.dtype("dtype", DType::kFloat32), {})); }
Term sequence_insert(SourceNode& node) { return apply_to_all(op::ListInsert{}, node.inputs())[0]; }
Term sequence_at(SourceNode& node) { return apply_to_all(op::ListAt{}, node.inputs())[0]; }
Term sequence_length(SourceNode& node) { return node.input(0).apply(op::ListLength{}); }

Term sequence_construct(SourceNode& node) {
  Term list = node.constant(Tensor::list(node.input(0).dtype(), {}));
  for (const Term& item : node.inputs()) list = list.apply(op::ListInsert{}, {item});
  return list;
}

Term sequence_erase(SourceNode& node) {
  return node.input(0).apply(op::ListErase{}, {node.input(1) ? node.input(1) : node.input(0).ints({-1})});
}

Term concat_from_sequence(SourceNode& node) {
  return node.input(0).apply(op::ListConcat{node.integer("axis"), node.flag("new_axis")});
}

Term split_to_sequence(SourceNode& node) {
  const Term x = node.input(0);
  const bool keeps_axis = node.flag("keepdims", true);
  const Term sizes = node.input(1) || !keeps_axis ? node.input(1) : x.scalar(1, DType::kInt64);
  return x.apply(op::ListSplit{node.integer("axis", 0)}, {sizes});
}

// An optional value is its element, so whether it has one is settled when the model is loaded.
Term optional_element(SourceNode& node) {
  node.ignore({"type"});
  support(static_cast<bool>(node.input(0)), "an optional without an element is not supported");
  return node.input(0);
}

Term optional_has_element(SourceNode& node) { return node.constant(Tensor::scalar(static_cast<bool>(node.input(0)))); }

constexpr auto kOperators = std::to_array<Operator>({
    {"ConcatFromSequence", concat_from_sequence},
    {"Optional", optional_element},
    {"OptionalGetElement", optional_element},
    {"OptionalHasElement", optional_has_element},
    {"SequenceAt", sequence_at},
    {"SequenceConstruct", sequence_construct},
    {"SequenceEmpty", sequence_empty},
    {"SequenceErase", sequence_erase},
    {"SequenceInsert", sequence_insert},
    {"SequenceLength", sequence_length},
    {"SplitToSequence", split_to_sequence},
});

}  // namespace

std::span<const Operator> sequence_operators() { return kOperators; }

}  // namespace oarlock::onnx
