// The graph is resolved again for one sample. Samples are independent if that changes the first axis of every
// computed value and nothing else, and no operator moves data along that axis while keeping its size.
#include "core/runtime/samples.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/function_ref.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"

namespace oarlock {
namespace {

// Given that the node's outputs have one index for each sample.
bool keeps_samples_apart(const Node& node, std::span<const Value> values, FunctionRef<bool(ValueId)> is_per_sample) {
  const Op& op = node.op;
  const int rank = values[node.outputs[0]].type.shape->rank();
  if (const auto* softmax = op.as<op::Softmax>()) return normalize_axis(softmax->axis, rank) != 0;
  if (const auto* resize = op.as<op::Resize>()) return std::count(resize->axes.begin(), resize->axes.end(), 0) == 0;
  if (op.is<op::LayerNorm>()) return rank > 1;
  // Elsewhere than in these places, a first axis of samples would be indexed or summed over.
  const auto is_shared = [&](size_t input) { return !is_per_sample(node.input(input)); };
  if (const auto* gather = op.as<op::Gather>()) {
    return is_shared(0) ||
           (is_shared(1) && normalize_axis(gather->axis, values[node.inputs[0]].type.shape->rank()) != 0);
  }
  if (op.is<op::MatMul>()) {
    const bool is_right_apart =
        is_shared(op::kWeightInput) || values[node.inputs[op::kWeightInput]].type.shape->rank() > 2;
    return is_right_apart && is_shared(op::kBiasInput);
  }
  if (op.kind().is_per_image) return is_shared(op::kWeightInput) && is_shared(op::kBiasInput);
  return op.kind().is_view || op.is<op::Pool>() || op.is<op::Attention>() || op.is<op::Unary>() ||
         op.is<op::Binary>() || op.is<op::Cast>() || op.is<op::Where>() || op.is<op::Reduce>() ||
         op.is<op::Transpose>() || op.is<op::Concat>() || op.is<op::Split>();
}

bool has_index_per_sample(const TensorType& batch, const TensorType& one, int64_t samples) {
  if (!batch.is_known() || !one.is_known() || one.shape->empty() || (*one.shape)[0] != 1) return false;
  Shape scaled = *one.shape;
  scaled[0] = samples;
  return scaled == *batch.shape;
}

// A weight that has been packed has no elements left, and is the same for any batch.
bool are_alike(const Value& a, const Value& b) {
  const auto* bytes = a.constant.data<std::byte>();
  return a.type == b.type && a.constant.size() == b.constant.size() &&
         (bytes == b.constant.raw() || std::equal(bytes, bytes + a.constant.bytes(), b.constant.data<std::byte>()));
}

}  // namespace

bool are_samples_independent(const Graph& graph, std::span<const Tensor> inputs, std::span<const Value> values,
                             std::span<const NodeState> states, Evaluator evaluate) {
  if (inputs.empty() || inputs[0].rank() == 0 || inputs[0].shape()[0] < 2) return false;
  const int64_t samples = inputs[0].shape()[0];
  std::vector<Tensor> firsts;
  for (const Tensor& input : inputs) {
    if (input.rank() == 0 || input.shape()[0] != samples) return false;
    firsts.push_back(samples_of(input, 0, 1));
  }
  Resolution one;
  try {
    one = resolve(graph, firsts, evaluate);
  } catch (const Error&) {
    return false;  // The model has a batch size of its own.
  }
  const auto is_per_sample = [&](ValueId value) {
    return value != kNoValue && !values[value].constant.defined() && !one.values[value].constant.defined() &&
           has_index_per_sample(values[value].type, one.values[value].type, samples);
  };
  const auto is_per_sample_or_shared = [&](ValueId value) {
    return value == kNoValue || is_per_sample(value) || are_alike(values[value], one.values[value]);
  };
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (states[index] == NodeState::kFolded) continue;
    if (states[index] == NodeState::kDynamic) return false;
    if (!std::all_of(node.outputs.begin(), node.outputs.end(), is_per_sample)) return false;
    if (!keeps_samples_apart(node, values, is_per_sample)) return false;
    // What the plan has folded may depend on the batch size. A view's shape does, and its result has been checked.
    for (size_t input = 0; input < (node.op.kind().is_view ? 1 : node.inputs.size()); ++input) {
      if (!is_per_sample_or_shared(node.inputs[input])) return false;
    }
  }
  return std::all_of(graph.outputs.begin(), graph.outputs.end(),
                     [&](const Port& port) { return is_per_sample(port.value); });
}

Tensor samples_of(const Tensor& tensor, int64_t first, int64_t count) {
  Shape shape = tensor.shape();
  const size_t sample_bytes = tensor.bytes() / static_cast<size_t>(shape[0]);
  shape[0] = count;
  return {tensor.dtype(), shape, tensor.data<std::byte>() + static_cast<size_t>(first) * sample_bytes};
}

}  // namespace oarlock
