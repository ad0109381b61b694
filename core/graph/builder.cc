#include "core/graph/builder.h"

#include <limits>
#include <utility>

#include "core/base/limits.h"
#include "core/graph/folding.h"
#include "core/graph/inference.h"
#include "core/graph/ops/movement.h"

namespace oarlock {
namespace {

constexpr uint64_t kMostEagerWork = 32 * kEagerFoldElements;
// What counts as one node towards the limit, beside each value.
constexpr uint64_t kInputsPerNode = 16;
constexpr uint64_t kFoldedElementsPerNode = 256;

}  // namespace

Dims channels_last_permutation(int rank) {
  Dims permutation{0};
  for (int axis = 2; axis < rank; ++axis) permutation.push_back(axis);
  permutation.push_back(1);
  return permutation;
}

Dims channels_first_permutation(int rank) {
  Dims permutation{0, rank - 1};
  for (int axis = 1; axis < rank - 1; ++axis) permutation.push_back(axis);
  return permutation;
}

ValueId Builder::add_value(Value value) {
  count_nodes(1);
  if (value.type.shape) check_tensor_size(value.type.dtype, *value.type.shape);
  // Each move to new pages takes longer than making the values did, while room that is never touched costs nothing.
  const size_t count = graph_.values.size();
  if (count == graph_.values.capacity() && count >= 256 && count < 4096) graph_.values.reserve(16 * count);
  graph_.values.push_back(std::move(value));
  return static_cast<ValueId>(graph_.values.size() - 1);
}

ValueId Builder::add_input(std::string name, const TensorType& type, const std::optional<TensorType>& declared) {
  const ValueId value = add_value({type, {}});
  graph_.inputs.push_back({std::move(name), value, declared.value_or(type)});
  return value;
}

void Builder::add_output(std::string name, ValueId value, const std::optional<TensorType>& declared) {
  graph_.outputs.push_back({std::move(name), value, declared.value_or(type(value))});
}

ValueId Builder::constant(Tensor tensor) {
  const TensorType type = TensorType::of(tensor);
  return add_value({type, std::move(tensor)});
}

ValueId Builder::scalar(double value, DType dtype) {
  if (dtype == DType::kFloat32) return constant(Tensor::scalar(static_cast<float>(value)));
  return cast(constant(Tensor::scalar(value)), dtype);
}

ValueId Builder::add(Op op, std::vector<ValueId> inputs) { return add(std::move(op), std::move(inputs), 1)[0]; }

std::vector<ValueId> Builder::add(Op op, std::vector<ValueId> inputs, size_t outputs, std::vector<Graph> subgraphs) {
  Node node{std::move(op), std::move(inputs), {}, node_name_, std::move(subgraphs)};
  if (outputs == 0) fail(ErrorCode::kInvalidModel, describe(node), " has no outputs");
  count_nodes(node.inputs.size() / kInputsPerNode);
  for (size_t i = 0; i < outputs; ++i) node.outputs.push_back(add_value({}));
  std::vector<ValueId> results = node.outputs;
  infer_types(node, graph_.values);
  const uint64_t work = folding_work(node, graph_.values);
  if (work <= kMostEagerWork && try_fold(node, graph_.values, evaluate_, kEagerFoldElements)) {
    count_nodes(work / kFoldedElementsPerNode);
  } else {
    append(std::move(node));
  }
  return results;
}

void Builder::append(Node node) { graph_.nodes.push_back(std::move(node)); }

int Builder::rank(ValueId value) const {
  const std::optional<Shape>& shape = graph_.values[value].type.shape;
  if (!shape) fail(ErrorCode::kUnsupported, "the number of axes of its input is not known when the model is loaded");
  return shape->rank();
}

ValueId Builder::unary(op::UnaryKind kind, ValueId x, float alpha, float beta) {
  return add(op::Unary{kind, alpha, beta}, {x});
}

ValueId Builder::binary(op::BinaryKind kind, ValueId a, ValueId b) { return add(op::Binary{kind}, {a, b}); }

ValueId Builder::relu(ValueId x) { return unary(op::UnaryKind::kClip, x, 0, std::numeric_limits<float>::infinity()); }

ValueId Builder::cast(ValueId x, DType to) { return dtype(x) == to ? x : add(op::Cast{to}, {x}); }

ValueId Builder::reshape(ValueId x, const Dims& shape) { return add(op::Reshape{}, {x, ints(shape.span())}); }

ValueId Builder::transpose(ValueId x, const Dims& permutation) { return add(op::Transpose{permutation}, {x}); }

ValueId Builder::to_channels_last(ValueId x, int rank) { return transpose(x, channels_last_permutation(rank)); }

ValueId Builder::to_channels_first(ValueId x, int rank) { return transpose(x, channels_first_permutation(rank)); }

ValueId Builder::batch_norm(ValueId x, int64_t axis, ValueId scale, ValueId bias, ValueId mean, ValueId variance,
                            double epsilon) {
  using enum op::BinaryKind;
  // The statistics may each have their own type; combine them in the widest.
  const auto wide = [&](ValueId value) { return cast(value, DType::kFloat64); };
  const ValueId deviation = unary(op::UnaryKind::kSqrt, binary(kAdd, wide(variance), scalar(epsilon, DType::kFloat64)));
  const ValueId factor = binary(kDiv, wide(scale), deviation);
  const ValueId offset = binary(kSub, wide(bias), binary(kMul, wide(mean), factor));

  Dims along_axis = Dims::filled(axis == -1 ? 1 : rank(x) - normalize_axis(axis, rank(x)), 1);
  along_axis[0] = -1;
  const ValueId scaled = binary(kMul, x, reshape(cast(factor, dtype(x)), along_axis));
  return binary(kAdd, scaled, reshape(cast(offset, dtype(x)), along_axis));
}

}  // namespace oarlock
