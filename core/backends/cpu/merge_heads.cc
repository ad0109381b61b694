#include "core/backends/cpu/merge_heads.h"

#include <map>
#include <vector>

#include "core/backends/cpu/operators/product.h"
#include "core/backends/reference/reference.h"
#include "core/graph/ops/movement.h"
#include "core/passes/rewriter.h"

namespace oarlock::cpu {
namespace {

struct Head {
  op::Conv conv;
  ConstantWeights constants;
  ValueId output;

  int64_t channels() const { return constants.weights.shape()[0]; }
};

struct Siblings {
  std::vector<Head> heads;
  int64_t channels = 0;
  std::vector<ValueId> parts = {};  // Of the merged convolution, once it is there.
};

// By the value that they read. Together they stay too narrow for reduced precision, as each was alone.
std::map<ValueId, Siblings> find_siblings(const Graph& graph) {
  const auto lanes = static_cast<int64_t>(gemm_kernels().lanes);
  std::map<ValueId, Siblings> found;
  for (const Node& node : graph.nodes) {
    const auto* conv = node.op.as<op::Conv>();
    if (conv == nullptr || conv->groups != 1 || node.input(op::kResidualInput) != kNoValue) continue;
    const std::optional<ConstantWeights> constants = ConstantWeights::of(node, graph);
    if (!constants || constants->weights.shape()[0] >= lanes) continue;
    const Head head{*conv, *constants, node.outputs[0]};
    Siblings& siblings = found[node.inputs[op::kDataInput]];
    const op::Conv& first = siblings.heads.empty() ? *conv : siblings.heads[0].conv;
    if (first.window != conv->window || first.activation != conv->activation) continue;
    if (siblings.channels + head.channels() >= static_cast<int64_t>(kLeastNarrowColumns)) continue;
    siblings.heads.push_back(head);
    siblings.channels += head.channels();
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.heads.size() < 2; });
  return found;
}

std::vector<ValueId> add_merged(Rewriter& rewriter, const Siblings& siblings, ValueId image) {
  std::vector<ValueId> weights;
  std::vector<ValueId> biases;
  std::vector<int64_t> sizes;
  for (const Head& head : siblings.heads) {
    const Tensor& bias = head.constants.bias;
    weights.push_back(rewriter.constant(head.constants.weights));
    biases.push_back(rewriter.constant(bias.defined() ? bias : Tensor::zeros(DType::kFloat32, {head.channels()})));
    sizes.push_back(head.channels());
  }
  const ValueId merged = rewriter.add(
      siblings.heads[0].conv, {image, rewriter.add(op::Concat{0}, weights), rewriter.add(op::Concat{0}, biases)});
  return rewriter.add(op::Split{-1}, {merged, rewriter.ints(sizes)}, sizes.size());
}

}  // namespace

void merge_heads(Graph& graph) {
  std::map<ValueId, Siblings> found = find_siblings(graph);
  if (found.empty()) return;
  std::map<ValueId, std::pair<Siblings*, size_t>> by_output;
  for (auto& [image, siblings] : found) {
    for (size_t index = 0; index < siblings.heads.size(); ++index) {
      by_output[siblings.heads[index].output] = {&siblings, index};
    }
  }
  Rewriter::run(graph, reference::evaluate, [&](Rewriter& rewriter, const Node& node) {
    const auto head = by_output.find(node.outputs[0]);
    if (head == by_output.end()) return;
    const auto [siblings, index] = head->second;
    if (index == 0) siblings->parts = add_merged(rewriter, *siblings, node.inputs[op::kDataInput]);
    // The split is gone if nothing read the first head after all.
    if (siblings->parts.empty() || rewriter.producer(siblings->parts[index]) == nullptr) return;
    rewriter.replace(node.outputs[0], siblings->parts[index]);
  });
}

}  // namespace oarlock::cpu
