// The one intermediate representation: every importer writes it and every back end reads it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/tensor.h"
#include "core/graph/op.h"

namespace oarlock {

// What is known of a value before it is computed.
struct TensorType {
  DType dtype = DType::kFloat32;
  std::optional<Shape> shape = std::nullopt;  // Empty if even the rank is unknown; axes may be kUnknownDim.
  bool is_list = false;                       // A list of tensors of `dtype`, whose shapes may differ.

  static TensorType of(const Tensor& tensor);
  // Whether a tensor of this type can be allocated.
  bool is_known() const { return !is_list && shape && shape->is_known(); }
  // Whether `tensor` could be a value of this type.
  bool admits(const Tensor& tensor) const;
  friend bool operator==(const TensorType&, const TensorType&) = default;
};

// Writes "float32 [1, 3, ?, ?]".
void append_text(std::string& text, const TensorType& type);

// An index into Graph::values, or kNoValue for an optional input that is left out.
using ValueId = uint32_t;
constexpr ValueId kNoValue = UINT32_MAX;

struct Value {
  TensorType type;
  Tensor constant;  // Defined if the value is known when the model is loaded.
};

struct Graph;

struct Node {
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::string name;  // Where it came from in the model file, for errors and profiles.
  // Bodies of If and Loop. A subgraph is closed: it reads outer values only through its own inputs.
  std::vector<Graph> subgraphs;

  // kNoValue also for inputs past the end.
  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
};

// A named input or output.
struct Port {
  std::string name;
  ValueId value = kNoValue;
  // What the file says, which users are shown. Runs are held only to the value's type, because Paddle
  // files declare sizes that their own pipelines do not keep to.
  TensorType declared;
};

// Each value is an input, a constant or the output of one node. Nodes are in an order that can be run.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// "Conv 'conv1'", for messages.
std::string describe(const Node& node);

// How many node inputs and graph outputs read each value.
std::vector<uint32_t> count_uses(const Graph& graph);

// Computes one node from its inputs; omitted ones are undefined. Whoever folds constants is handed one.
using Evaluator = std::vector<Tensor> (*)(const Node& node, std::span<const Tensor> inputs);

}  // namespace oarlock
