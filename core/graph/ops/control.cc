#include "core/graph/ops/control.h"

#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

const TensorType& output_type(const Graph& graph, size_t index) {
  return graph.values[graph.outputs[index].value].type;
}

// The node's inputs from `first` on must suit the body's from `body_first` on.
void check_arguments(const Inference& inference, size_t first, const Graph& body, size_t body_first) {
  inference.require(inference.input_count() + body_first == body.inputs.size() + first,
                    "its body takes a different number of inputs");
  for (size_t i = first; i < inference.input_count(); ++i) {
    either(inference.any_input(i), body.values[body.inputs[i - first + body_first].value].type);
  }
}

void require_condition(const Inference& inference, size_t index) {
  typed_input(inference, index, DType::kBool);
  require_scalar(inference, index, "condition");
}

}  // namespace

void If::infer(Inference& inference) const {
  const std::vector<Graph>& branches = inference.node().subgraphs;
  inference.require(branches.size() == 2, "it needs two branches");
  require_condition(inference, 0);
  for (const Graph& branch : branches) {
    check_arguments(inference, 1, branch, 0);
    inference.require(branch.outputs.size() == inference.output_count(), "a branch gives ", branch.outputs.size(),
                      " outputs instead of ", inference.output_count());
  }
  for (size_t i = 0; i < inference.output_count(); ++i) {
    inference.set_output(i, either(output_type(branches[0], i), output_type(branches[1], i)));
  }
}

void Loop::infer(Inference& inference) const {
  inference.require(inference.node().subgraphs.size() == 1, "it needs one body");
  const Graph& body = inference.node().subgraphs[0];
  inference.require(inference.input_count() >= 2 + carried && inference.output_count() >= carried,
                    "it lacks some of its carried values");
  if (inference.has_input(0)) {
    typed_input(inference, 0, DType::kInt64);
    require_scalar(inference, 0, "trip count");
  }
  if (inference.has_input(1)) require_condition(inference, 1);
  check_arguments(inference, 2, body, 2);
  inference.require(body.outputs.size() == 1 + inference.output_count(), "its body gives ", body.outputs.size(),
                    " outputs instead of ", 1 + inference.output_count());
  inference.require(output_type(body, 0).dtype == DType::kBool && !output_type(body, 0).is_list,
                    "its body's first output must be a bool");

  for (size_t i = 0; i < inference.output_count(); ++i) {
    TensorType type = output_type(body, 1 + i);
    if (i < carried) {
      type = either(inference.any_input(2 + i), type);
    } else {
      inference.require(!type.is_list, "lists cannot be stacked");
      inference.require(!joins || (type.shape && !type.shape->empty()), "values that are joined must have rows");
      if (joins) type.shape->erase(0);
      if (type.shape) type.shape->insert(0, kUnknownDim);
    }
    inference.set_output(i, type);
  }
}

}  // namespace oarlock::op
