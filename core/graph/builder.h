#pragma once

#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/ops/elementwise.h"

namespace oarlock {

// Appends nodes to a graph. Each is checked by its shape rule as it arrives, and small results of constant
// inputs are computed on the spot, so a caller can read shapes and axes that a model spells as arithmetic.
class Builder {
 public:
  Builder(Graph& graph, Evaluator evaluate) : graph_(graph), evaluate_(evaluate) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  Graph& graph() const { return graph_; }
  Evaluator evaluator() const { return evaluate_; }
  // Names the nodes added from now on.
  void set_node_name(std::string name) { node_name_ = std::move(name); }

  // `declared` is what users are shown, if the file says more than runs are held to.
  ValueId add_input(std::string name, const TensorType& type, const std::optional<TensorType>& declared = {});
  void add_output(std::string name, ValueId value, const std::optional<TensorType>& declared = {});

  ValueId constant(Tensor tensor);
  ValueId ints(std::span<const int64_t> values) { return constant(Tensor::from_ints(values)); }
  ValueId ints(std::initializer_list<int64_t> values) { return ints({values.begin(), values.size()}); }
  // A scalar of any element type.
  ValueId scalar(double value, DType dtype);

  ValueId add(Op op, std::vector<ValueId> inputs);
  std::vector<ValueId> add(Op op, std::vector<ValueId> inputs, size_t outputs, std::vector<Graph> subgraphs = {});

  // These return copies, because adding a node moves the values.
  TensorType type(ValueId value) const { return graph_.values[value].type; }
  // Undefined unless the value is a constant; kNoValue is allowed.
  Tensor constant_of(ValueId value) const { return value == kNoValue ? Tensor() : graph_.values[value].constant; }
  DType dtype(ValueId value) const { return graph_.values[value].type.dtype; }
  // Fails as unsupported if the rank is unknown.
  int rank(ValueId value) const;

  ValueId unary(op::UnaryKind kind, ValueId x, float alpha = 0, float beta = 0);
  ValueId binary(op::BinaryKind kind, ValueId a, ValueId b);
  ValueId relu(ValueId x);
  ValueId cast(ValueId x, DType to);
  // A 0 copies that axis of x; one entry may be -1.
  ValueId reshape(ValueId x, const Dims& shape);
  ValueId transpose(ValueId x, const Dims& permutation);
  // [N, C, spatial...] to [N, spatial..., C] and back, for a tensor of `rank` axes.
  ValueId to_channels_last(ValueId x, int rank);
  ValueId to_channels_first(ValueId x, int rank);
  // Batch normalisation along `axis`, as one multiplication and one addition that a convolution can absorb.
  ValueId batch_norm(ValueId x, int64_t axis, ValueId scale, ValueId bias, ValueId mean, ValueId variance,
                     double epsilon);

 protected:
  virtual void append(Node node);

 private:
  ValueId add_value(Value value);

  Graph& graph_;
  Evaluator evaluate_;
  std::string node_name_;
};

// The permutations of Builder::to_channels_last and to_channels_first.
Dims channels_last_permutation(int rank);
Dims channels_first_permutation(int rank);

}  // namespace oarlock
