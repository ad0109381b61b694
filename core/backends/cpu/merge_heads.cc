#include "core/backends/cpu/merge_heads.h"

#include <algorithm>
#include <map>
#include <vector>

#include "core/backends/cpu/operators/product.h"
#include "core/backends/reference/reference.h"
#include "core/graph/ops/movement.h"
#include "core/passes/rewriter.h"

namespace oarlock::cpu {
namespace {

struct Layer {
  op::Conv conv;
  ConstantWeights constants;
  ValueId output;

  static std::optional<Layer> of(const Node& node, const Graph& graph) {
    const auto* conv = node.op.as<op::Conv>();
    if (conv == nullptr || node.input(op::kResidualInput) != kNoValue) return std::nullopt;
    const std::optional<ConstantWeights> constants = ConstantWeights::of(node, graph);
    return constants ? std::optional(Layer{*conv, *constants, node.outputs[0]}) : std::nullopt;
  }
  int64_t channels() const { return constants.weights.shape()[0]; }
  bool is_depthwise() const { return conv.groups == channels() && constants.weights.shape()[1] == 1; }
  bool is_like(const Layer& other) const {
    return conv.window == other.conv.window && conv.activation == other.conv.activation;
  }
};

struct Siblings {
  std::vector<Layer> heads;
  int64_t channels = 0;
  std::vector<Layer> filters = {};  // If not empty, the depthwise convolution that alone reads each head.
  std::vector<ValueId> parts = {};  // Of the merged convolution, once it is there.
};

// A depthwise convolution of a few channels wastes its vectors too, so those go before the split if they are alike.
std::vector<Layer> filters_after(std::span<const Layer> heads, const std::map<ValueId, Layer>& filter_of) {
  std::vector<Layer> filters;
  for (const Layer& head : heads) {
    const auto found = filter_of.find(head.output);
    if (found == filter_of.end() || found->second.channels() != head.channels()) return {};
    filters.push_back(found->second);
    if (!filters[0].is_like(filters.back())) return {};
  }
  return filters;
}

// By the value that they read. Together they stay too narrow for reduced precision, as each was alone.
std::map<ValueId, Siblings> find_siblings(const Graph& graph) {
  const int64_t too_wide = std::min<int64_t>(16, 2 * static_cast<int64_t>(gemm_kernels().lanes));
  const std::vector<uint32_t> uses = count_uses(graph);
  std::map<ValueId, Siblings> found;
  std::map<ValueId, Layer> filter_of;
  for (const Node& node : graph.nodes) {
    const std::optional<Layer> layer = Layer::of(node, graph);
    if (!layer || layer->channels() >= too_wide) continue;
    const ValueId image = node.inputs[op::kDataInput];
    if (layer->is_depthwise() && uses[image] == 1) filter_of.emplace(image, *layer);
    if (layer->conv.groups != 1) continue;
    Siblings& siblings = found[image];
    if (!siblings.heads.empty() && !siblings.heads[0].is_like(*layer)) continue;
    if (siblings.channels + layer->channels() >= static_cast<int64_t>(kLeastNarrowColumns)) continue;
    siblings.heads.push_back(*layer);
    siblings.channels += layer->channels();
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.heads.size() < 2; });
  for (auto& [image, siblings] : found) siblings.filters = filters_after(siblings.heads, filter_of);
  return found;
}

ValueId add_joined(Rewriter& rewriter, std::span<const Layer> layers, ValueId image, int64_t groups) {
  std::vector<ValueId> weights;
  std::vector<ValueId> biases;
  for (const Layer& layer : layers) {
    const Tensor& bias = layer.constants.bias;
    weights.push_back(rewriter.constant(layer.constants.weights));
    biases.push_back(rewriter.constant(bias.defined() ? bias : Tensor::zeros(DType::kFloat32, {layer.channels()})));
  }
  op::Conv conv = layers[0].conv;
  conv.groups = groups;
  return rewriter.add(conv, {image, rewriter.add(op::Concat{0}, weights), rewriter.add(op::Concat{0}, biases)});
}

std::vector<ValueId> add_merged(Rewriter& rewriter, const Siblings& siblings, ValueId image) {
  ValueId merged = add_joined(rewriter, siblings.heads, image, 1);
  if (!siblings.filters.empty()) merged = add_joined(rewriter, siblings.filters, merged, siblings.channels);
  std::vector<int64_t> sizes(siblings.heads.size());
  std::ranges::transform(siblings.heads, sizes.begin(), &Layer::channels);
  return rewriter.add(op::Split{-1}, {merged, rewriter.ints(sizes)}, sizes.size());
}

}  // namespace

void merge_heads(Graph& graph) {
  std::map<ValueId, Siblings> found = find_siblings(graph);
  if (found.empty()) return;
  std::map<ValueId, std::pair<Siblings*, size_t>> by_output;
  for (auto& [image, siblings] : found) {
    const std::vector<Layer>& last = siblings.filters.empty() ? siblings.heads : siblings.filters;
    for (size_t index = 0; index < last.size(); ++index) by_output[last[index].output] = {&siblings, index};
  }
  Rewriter::run(graph, reference::evaluate, [&](Rewriter& rewriter, const Node& node) {
    const auto last = by_output.find(node.outputs[0]);
    if (last == by_output.end()) return;
    const auto [siblings, index] = last->second;
    if (siblings->parts.empty()) {
      // A head of a constant image has been folded.
      const Node* head = siblings->filters.empty() ? &node : rewriter.producer<op::Conv>(node.inputs[op::kDataInput]);
      if (head == nullptr) return;
      siblings->parts = add_merged(rewriter, *siblings, head->inputs[op::kDataInput]);
    }
    // The split is gone if nothing read the first head after all.
    if (rewriter.producer(siblings->parts[index]) != nullptr) rewriter.replace(node.outputs[0], siblings->parts[index]);
  });
}

}  // namespace oarlock::cpu
