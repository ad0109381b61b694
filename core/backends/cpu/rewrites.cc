#include "core/backends/cpu/rewrites.h"

#include <algorithm>
#include <utility>

#include "core/backends/cpu/merge_heads.h"
#include "core/backends/cpu/operators/conv.h"
#include "core/backends/cpu/quantization.h"
#include "core/backends/cpu/split_windows.h"
#include "core/backends/reference/reference.h"
#include "core/graph/ops/movement.h"
#include "core/passes/match.h"

namespace oarlock::cpu {
namespace {

// With this few channels a transposed image is awkward to make, and its planes are as quick to read.
constexpr int64_t kMaxPlanarChannels = 4;

void read_planes(Rewriter& rewriter, const Node& node) {
  const auto* conv = node.op.as<op::Conv>();
  if (conv == nullptr || conv->window.rank() != 2 || conv->groups != 1) return;
  const Node* transpose = rewriter.producer<op::Transpose>(node.inputs[op::kDataInput]);
  if (transpose == nullptr || transpose->op.as<op::Transpose>()->permutation != channels_last_permutation(4)) return;
  const std::optional<ConstantWeights> constants = ConstantWeights::of(node, rewriter.graph());
  if (!constants || constants->weights.shape()[1] > kMaxPlanarChannels) return;
  std::vector<ValueId> inputs = node.inputs;
  inputs[op::kDataInput] = transpose->inputs[0];
  rewriter.replace(node.outputs[0], rewriter.add(PlanarConv{*conv}, inputs));
}

// A shuffle of two joined halves takes a channel from each in turn, which is to stack them along a new last axis.
void stack_shuffled_halves(Rewriter& rewriter, const Node& node) {
  const auto* transpose = node.op.as<op::Transpose>();
  if (transpose == nullptr || transpose->permutation != Dims{0, 1, 2, 4, 3}) return;
  const Node* grouping = rewriter.sole_producer<op::Reshape>(node.inputs[0]);
  const Node* concat = grouping != nullptr ? rewriter.sole_producer<op::Concat>(grouping->inputs[0]) : nullptr;
  if (concat == nullptr || concat->inputs.size() != 2 || !rewriter.constant_of(grouping->inputs[1]).defined()) return;
  std::vector<int64_t> sizes = rewriter.constant_of(grouping->inputs[1]).to_ints();
  const auto is_half = [&](ValueId half) {
    const std::optional<Shape> shape = rewriter.type(half).shape;
    return shape && shape->rank() == 4 && shape->back() == sizes[4] && sizes[4] > 0;
  };
  if (sizes[3] != 2 || !std::ranges::all_of(concat->inputs, is_half) ||
      normalize_axis(concat->op.as<op::Concat>()->axis, 4) != 3) {
    return;
  }
  sizes[3] = std::exchange(sizes[4], 1);
  const auto column_of = [&](ValueId half) { return rewriter.add(grouping->op, {half, rewriter.ints(sizes)}); };
  rewriter.replace(node.outputs[0],
                   rewriter.add(op::Concat{4}, {column_of(concat->inputs[0]), column_of(concat->inputs[1])}));
}

}  // namespace

void rewrite_for_cpu(Graph& graph) {
  Rewriter::run(graph, reference::evaluate, [](Rewriter& rewriter, const Node& node) {
    read_planes(rewriter, node);
    stack_shuffled_halves(rewriter, node);
    split_pool(rewriter, node);
  });
  fuse_quantization(graph);
  merge_heads(graph);
}

}  // namespace oarlock::cpu
