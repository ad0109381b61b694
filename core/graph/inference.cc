#include "core/graph/inference.h"

#include "core/base/interruption.h"
#include "core/base/limits.h"
#include "core/graph/ops/movement.h"

namespace oarlock {
namespace {

// A view is never run. Its shape rule can know the result without the axes or sizes that a run will give, as it
// does a scalar's, and then nothing else would see that the elements are not there.
void check_view(const TensorType& input, const TensorType& output) {
  if (!input.is_known() || !output.is_known() || input.shape->count() == output.shape->count()) return;
  fail(ErrorCode::kInvalidArgument, "cannot reshape ", *input.shape, " to ", *output.shape);
}

}  // namespace

const TensorType& Inference::any_input(size_t index) const {
  require(has_input(index), "input ", index, " is missing");
  return values_[node_.inputs[index]].type;
}

const TensorType& Inference::input(size_t index) const {
  const TensorType& type = any_input(index);
  require(!type.is_list, "input ", index, " must be a tensor, not a list");
  return type;
}

const Tensor* Inference::value(size_t index) const {
  if (!has_input(index)) return nullptr;
  const Tensor& constant = values_[node_.inputs[index]].constant;
  return constant.defined() ? &constant : nullptr;
}

void Inference::set_output(size_t index, const TensorType& type) {
  if (index >= node_.outputs.size()) return;
  if (type.shape) check_tensor_size(type.dtype, *type.shape);
  values_[node_.outputs[index]].type = type;
}

void fail_at(const Node& node, const Error& error) { fail(error.code(), describe(node), ": ", error.what()); }

void infer_types(const Node& node, std::span<Value> values) {
  check_interruption();  // Every importer, pass and planner comes here for each node.
  try {
    Inference inference(node, values);
    node.op.infer(inference);
    if (node.op.kind().is_view) check_view(values[node.inputs[0]].type, values[node.outputs[0]].type);
  } catch (const Error& error) {
    fail_at(node, error);
  }
}

bool try_fold(const Node& node, std::span<Value> values, Evaluator evaluate, int64_t max_elements) {
  if (node.op.is<op::ShapeOf>()) {
    const TensorType& type = values[node.inputs[0]].type;
    if (!type.is_known()) return false;
    values[node.outputs[0]].constant = Tensor::from_ints(type.shape->span());
    return true;
  }
  if (!node.op.kind().is_pure || !node.subgraphs.empty()) return false;
  for (const ValueId input : node.inputs) {
    if (input != kNoValue && !values[input].constant.defined()) return false;
  }
  if (Value& output = values[node.outputs[0]]; node.op.kind().is_view && output.type.is_known()) {
    output.constant = values[node.inputs[0]].constant.reshaped(*output.type.shape);
    return true;
  }
  for (const ValueId output : node.outputs) {
    const TensorType& type = values[output].type;
    if (type.is_known() && type.shape->count() > max_elements) return false;
  }

  std::vector<Tensor> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) inputs.push_back(input == kNoValue ? Tensor() : values[input].constant);
  try {
    const std::vector<Tensor> outputs = evaluate(node, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) values[node.outputs[i]] = {TensorType::of(outputs[i]), outputs[i]};
  } catch (const Error& error) {
    fail_at(node, error);
  }
  return true;
}

}  // namespace oarlock
