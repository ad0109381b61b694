// Joins the three projections in front of an Attention into one product and a Split, which moves nothing.
#include <algorithm>
#include <utility>

#include "core/backends/cuda/plan.h"
#include "core/graph/builder.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"

namespace oarlock::cuda {
namespace {

constexpr size_t kNoNode = SIZE_MAX;
using Projections = std::array<size_t, 3>;  // Nodes, in the graph's order.

bool is_projection(const Graph& graph, const Node& node) {
  const auto* matmul = node.op.as<op::MatMul>();
  if (matmul == nullptr || matmul->transpose_a || !matmul->activation.is_identity()) return false;
  const Tensor& weights = graph.values[node.inputs[op::kWeightInput]].constant;
  const ValueId bias = node.input(op::kBiasInput);
  return weights.defined() && weights.rank() == 2 && node.input(op::kResidualInput) == kNoValue &&
         (bias == kNoValue || graph.values[bias].constant.defined());
}

std::vector<Projections> find_projections(const Graph& graph) {
  std::vector<Projections> found;
  std::vector<size_t> sources(graph.values.size(), kNoNode);  // The projection that each value is a view of.
  std::vector<bool> taken(graph.nodes.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (is_projection(graph, node)) sources[node.outputs[0]] = i;
    if (node.op.kind().is_view || node.op.is<op::Transpose>()) sources[node.outputs[0]] = sources[node.inputs[0]];
    if (!node.op.is<op::Attention>()) continue;
    Projections three = {sources[node.inputs[0]], sources[node.inputs[1]], sources[node.inputs[2]]};
    std::sort(three.begin(), three.end());
    if (three[2] == kNoNode || three[0] == three[1] || three[1] == three[2]) continue;
    const Node& first = graph.nodes[three[0]];
    const auto joins_first = [&](size_t index) {
      const Node& other = graph.nodes[index];
      return !taken[index] && other.inputs[0] == first.inputs[0] &&
             other.op.as<op::MatMul>()->transpose_b == first.op.as<op::MatMul>()->transpose_b;
    };
    if (!std::all_of(three.begin(), three.end(), joins_first)) continue;
    for (const size_t index : three) taken[index] = true;
    found.push_back(three);
  }
  return found;
}

// Appends the joined product. The Split's outputs take the place of the projections' own.
void join(Builder& builder, std::span<const Node> nodes, const Projections& three, std::vector<uint32_t>& uses) {
  Graph& graph = builder.graph();
  const Node& first = nodes[three[0]];
  const int axis = first.op.as<op::MatMul>()->transpose_b ? 0 : 1;
  std::vector<Tensor> weights;
  std::vector<Tensor> biases;
  std::vector<int64_t> sizes;
  std::vector<ValueId> outputs;
  for (const size_t index : three) {
    const Node& node = nodes[index];
    const ValueId matrix = node.inputs[op::kWeightInput];
    weights.push_back(builder.constant_of(matrix));
    if (--uses[matrix] == 0) graph.values[matrix].constant = {};
    sizes.push_back(weights.back().shape()[axis]);
    const Tensor bias = builder.constant_of(node.input(op::kBiasInput));
    biases.push_back(bias.defined() ? bias : Tensor::zeros(weights.back().dtype(), {sizes.back()}));
    outputs.push_back(node.outputs[0]);
  }
  const auto concatenated = [&](std::span<const Tensor> parts, int along) {
    return builder.constant(builder.evaluator()({op::Concat{along}, {0, 1, 2}, {3}}, parts)[0]);
  };
  builder.set_node_name(first.name);
  const ValueId joined = builder.add(first.op, {first.inputs[0], concatenated(weights, axis), concatenated(biases, 0)});
  const ValueId size_list = builder.ints(sizes);
  graph.nodes.push_back({op::Split{-1}, {joined, size_list}, outputs, first.name});
}

}  // namespace

void prepare(Graph& graph, Evaluator evaluate) {
  const std::vector<Projections> found = find_projections(graph);
  std::vector<const Projections*> group_of(graph.nodes.size());
  for (const Projections& three : found) {
    for (const size_t index : three) group_of[index] = &three;
  }
  std::vector<uint32_t> uses = count_uses(graph);
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  Builder builder(graph, evaluate);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (group_of[i] == nullptr) {
      graph.nodes.push_back(std::move(nodes[i]));
    } else if (group_of[i]->front() == i) {
      join(builder, nodes, *group_of[i], uses);
    }
  }
}

}  // namespace oarlock::cuda
