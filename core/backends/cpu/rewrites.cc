#include "core/backends/cpu/rewrites.h"

#include "core/backends/cpu/merge_heads.h"
#include "core/backends/cpu/operators/conv.h"
#include "core/backends/cpu/quantization.h"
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

}  // namespace

void rewrite_for_cpu(Graph& graph) {
  Rewriter::run(graph, reference::evaluate, &read_planes);
  fuse_quantization(graph);
  merge_heads(graph);
}

}  // namespace oarlock::cpu
