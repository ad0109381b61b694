#pragma once

#include <span>

#include "core/base/error.h"
#include "core/graph/graph.h"

namespace oarlock {

// What a shape rule sees of one node. The same rule runs at load time, when axes or ranks may be unknown,
// and when a plan is made, when all are known unless they depend on data. A rule must set every output, and
// must reject whatever would take a kernel out of bounds: kernels rely on it.
class Inference {
 public:
  // `values` is indexed by the node's ValueIds; outputs are written to it.
  Inference(const Node& node, std::span<Value> values) : node_(node), values_(values) {}

  const Node& node() const { return node_; }
  size_t input_count() const { return node_.inputs.size(); }
  size_t output_count() const { return node_.outputs.size(); }
  bool has_input(size_t index) const { return node_.input(index) != kNoValue; }

  // Fails if the input is omitted, or is a list.
  const TensorType& input(size_t index) const;
  // For the few operators that take lists.
  const TensorType& any_input(size_t index) const;
  // The input's elements if they are known already, otherwise null.
  const Tensor* value(size_t index) const;

  const TensorType& output(size_t index) const { return values_[node_.outputs[index]].type; }
  // Ignored if the node has no such output, so that trailing outputs are optional.
  void set_output(size_t index, const TensorType& type);

  template <class... Parts>
  void require(bool condition, const Parts&... message) const {
    if (!condition) fail(ErrorCode::kInvalidArgument, message...);
  }

 private:
  const Node& node_;
  std::span<Value> values_;
};

// Runs the node's shape rule. Its errors are given the node's name.
void infer_types(const Node& node, std::span<Value> values);

// Computes the node now if all that it reads is known, and stores its outputs as constants in `values`. It
// declines if an output has more than `max_elements`. Call infer_types first.
bool try_fold(const Node& node, std::span<Value> values, Evaluator evaluate, int64_t max_elements);

// Rethrows `error` with the node's name in front.
[[noreturn]] void fail_at(const Node& node, const Error& error);

}  // namespace oarlock
