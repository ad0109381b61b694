#include "core/runtime/control_flow.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/graph/ops/control.h"

namespace oarlock {
namespace {

template <class T>
T only_element(const Tensor& tensor, std::string_view role) {
  if (tensor.is_list() || tensor.dtype() != dtype_of<T>() || tensor.size() != 1) {
    fail(ErrorCode::kInvalidArgument, "the ", role, " must be one ", dtype_of<T>(), ", not ", TensorType::of(tensor));
  }
  return *tensor.data<T>();
}

// `type` says what the result looks like if there are no items.
Tensor stack(const std::vector<Tensor>& items, const TensorType& type) {
  Shape shape = items.empty() ? type.shape.value_or(Shape{}) : items[0].shape();
  std::replace(shape.begin(), shape.end(), kUnknownDim, int64_t{0});
  shape.insert(0, static_cast<int64_t>(items.size()));
  Tensor stacked(type.dtype, shape);
  auto* next = stacked.data<std::byte>();
  for (const Tensor& item : items) {
    if (item.is_list() || item.dtype() != type.dtype || item.shape() != items[0].shape()) {
      fail(ErrorCode::kInvalidArgument, "a per-iteration output changed from ", TensorType::of(items[0]), " to ",
           TensorType::of(item));
    }
    next = std::copy_n(item.data<std::byte>(), item.bytes(), next);
  }
  return stacked;
}

Tensor join(const std::vector<Tensor>& items, const TensorType& type) {
  Shape shape = items.empty() ? *type.shape : items[0].shape();
  std::replace(shape.begin(), shape.end(), kUnknownDim, int64_t{0});
  shape[0] = 0;
  for (const Tensor& item : items) {
    if (item.shape().slice(1, item.rank()) != shape.slice(1, shape.rank())) {
      fail(ErrorCode::kInvalidArgument, "a per-iteration output changed from ", items[0].shape(), " to ", item.shape());
    }
    shape[0] += item.shape()[0];
  }
  Tensor joined(type.dtype, shape);
  auto* next = joined.data<std::byte>();
  for (const Tensor& item : items) next = std::copy_n(item.data<std::byte>(), item.bytes(), next);
  return joined;
}

std::vector<Tensor> run_loop(const op::Loop& loop, const Graph& body, std::span<Tensor> inputs,
                             RunSubgraph run_subgraph) {
  constexpr size_t kFirstCarried = 2;  // The node and its body both have two inputs before the carried ones.
  const int64_t trips = inputs[0].defined() ? only_element<int64_t>(inputs[0], "trip count") : INT64_MAX;
  const bool has_condition = inputs[1].defined();
  bool condition = !has_condition || only_element<bool>(inputs[1], "condition");

  std::vector<Tensor> state(inputs.size());
  const size_t first_captured = kFirstCarried + loop.carried;
  for (size_t i = kFirstCarried; i < first_captured; ++i) state[i] = std::move(inputs[i]);
  std::vector<std::vector<Tensor>> per_iteration(body.outputs.size() - 1 - loop.carried);
  const bool is_counted_ahead = !has_condition && trips > 0;  // So that an endless loop fails at once.
  if (is_counted_ahead) count_iterations(static_cast<uint64_t>(trips));
  Charge kept;
  for (int64_t iteration = 0; iteration < trips && condition; ++iteration) {
    if (!is_counted_ahead) count_iterations(1);
    kept.add(per_iteration.size(), 2 * sizeof(Tensor));  // A vector may have twice the room that it needs.
    state[0] = Tensor::scalar(iteration);
    state[1] = Tensor::scalar(condition);
    for (size_t i = first_captured; i < inputs.size(); ++i) state[i] = inputs[i];
    std::vector<Tensor> results = run_subgraph(0, state);
    if (has_condition) condition = only_element<bool>(results[0], "condition");
    for (size_t i = 0; i < loop.carried; ++i) state[kFirstCarried + i] = std::move(results[1 + i]);
    for (size_t i = 0; i < per_iteration.size(); ++i) per_iteration[i].push_back(results[1 + loop.carried + i]);
  }

  std::vector<Tensor> outputs;
  outputs.reserve(body.outputs.size() - 1);
  for (size_t i = 0; i < loop.carried; ++i) outputs.push_back(std::move(state[kFirstCarried + i]));
  for (size_t i = 0; i < per_iteration.size(); ++i) {
    const TensorType& type = body.values[body.outputs[1 + loop.carried + i].value].type;
    outputs.push_back((loop.joins ? join : stack)(per_iteration[i], type));
  }
  return outputs;
}

}  // namespace

std::vector<Tensor> run_control_flow(const Node& node, std::span<Tensor> inputs, RunSubgraph run_subgraph) {
  const auto* loop = node.op.as<op::Loop>();
  std::vector<Tensor> outputs =
      loop != nullptr ? run_loop(*loop, node.subgraphs[0], inputs, run_subgraph)
                      : run_subgraph(only_element<bool>(inputs[0], "condition") ? 0 : 1, inputs.subspan(1));
  outputs.resize(node.outputs.size());
  return outputs;
}

}  // namespace oarlock
