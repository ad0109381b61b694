#include "core/passes/rewriter.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/graph/folding.h"
#include "core/graph/inference.h"

namespace oarlock {
namespace {

// A constant is not expanded beyond this, unless what it is made from is as large.
constexpr int64_t kMaxFoldedElements = 1 << 24;
constexpr uint64_t kAlwaysFolded = 4 * kEagerFoldElements;

}  // namespace

bool Rewriter::run(Graph& graph, Evaluator evaluate, Rule rule) {
  Rewriter rewriter(graph, evaluate);
  for (Node& node : std::exchange(graph.nodes, {})) rewriter.visit(std::move(node), rule);
  rewriter.finish();
  return rewriter.has_replaced_;
}

Rewriter::Rewriter(Graph& graph, Evaluator evaluate) : Builder(graph, evaluate), uses_(count_uses(graph)) {
  track_new_values();
}

void Rewriter::track_new_values() {
  const size_t count = graph().values.size();
  producers_.resize(count, kNoNode);
  uses_.resize(count);
  while (replacements_.size() < count) replacements_.push_back(static_cast<ValueId>(replacements_.size()));
}

const Node* Rewriter::producer(ValueId value) const {
  return value < producers_.size() && producers_[value] != kNoNode ? &nodes_[producers_[value]] : nullptr;
}

bool Rewriter::precedes(ValueId a, ValueId b) const {
  return producer(b) != nullptr && (producer(a) == nullptr || producers_[a] < producers_[b]);
}

std::optional<double> Rewriter::scalar_of(ValueId value) const {
  const Tensor tensor = constant_of(value);
  if (tensor.size() != 1 || !is_float(tensor.dtype())) return std::nullopt;
  if (tensor.dtype() == DType::kFloat32) return *tensor.data<float>();
  const Node widen{op::Cast{DType::kFloat64}, {0}, {1}, {}, {}};
  return *evaluator()(widen, {&tensor, 1})[0].data<double>();
}

bool Rewriter::fold(const Node& node) {
  int64_t limit = kMaxFoldedElements;
  for (const ValueId input : node.inputs) {
    if (input != kNoValue) limit = std::max(limit, static_cast<int64_t>(graph().values[input].constant.size()));
  }
  return try_fold(node, graph().values, evaluator(), limit);
}

// A node that a rule has built.
void Rewriter::append(Node node) {
  track_new_values();
  if (fold(node)) return;
  for (const ValueId input : node.inputs) {
    if (input != kNoValue) ++uses_[input];
  }
  for (const ValueId output : node.outputs) producers_[output] = nodes_.size();
  nodes_.push_back(std::move(node));
}

void Rewriter::visit(Node node, Rule rule) {
  for (ValueId& input : node.inputs) {
    if (input != kNoValue) input = replacements_[input];
  }
  infer_types(node, graph().values);
  const uint64_t work = folding_work(node, graph().values);
  if ((work <= kAlwaysFolded || may_fold(work)) && fold(node)) {
    for (const ValueId input : node.inputs) drop_use(input);
    return;
  }
  for (const ValueId output : node.outputs) producers_[output] = nodes_.size();
  const Node& current = nodes_.emplace_back(std::move(node));
  const auto first_new = static_cast<ValueId>(graph().values.size());
  set_node_name(current.name);
  rule(*this, current);

  // Removal waits until here so that a rule can go on reading what it has matched.
  track_new_values();
  remove_if_unused(current.outputs[0]);
  for (auto value = static_cast<ValueId>(graph().values.size()); value-- > first_new;) remove_if_unused(value);
}

void Rewriter::replace(ValueId value, ValueId replacement) {
  track_new_values();
  replacements_[value] = replacement;
  uses_[replacement] += std::exchange(uses_[value], 0);
  has_replaced_ = true;
}

void Rewriter::drop_use(ValueId value) {
  if (value != kNoValue && --uses_[value] == 0) remove_if_unused(value);
}

void Rewriter::remove_if_unused(ValueId value) {
  std::vector<ValueId> pending;  // Not recursion: a dead chain can be as long as the model.
  while (true) {
    if (uses_[value] == 0) graph().values[value].constant = {};
    const Node* node = producer(value);
    if (node != nullptr &&
        std::all_of(node->outputs.begin(), node->outputs.end(), [&](ValueId output) { return uses_[output] == 0; })) {
      for (const ValueId output : node->outputs) producers_[output] = kNoNode;
      for (const ValueId input : node->inputs) {
        if (input != kNoValue && --uses_[input] == 0) pending.push_back(input);
      }
    }
    if (pending.empty()) return;
    value = pending.back();
    pending.pop_back();
  }
}

// Moves the live nodes back into the graph, and closes the gaps between the live values.
void Rewriter::finish() {
  Graph& result = graph();
  result.nodes.reserve(nodes_.size());
  for (Node& node : nodes_) {
    if (producers_[node.outputs[0]] != kNoNode) result.nodes.push_back(std::move(node));
  }
  for (Port& output : result.outputs) output.value = replacements_[output.value];
  const auto for_each_value = [&](const auto& visit) {
    for (Port& input : result.inputs) visit(input.value);
    for (Node& node : result.nodes) {
      for (ValueId& input : node.inputs) {
        if (input != kNoValue) visit(input);
      }
      for (ValueId& output : node.outputs) visit(output);
    }
    for (Port& output : result.outputs) visit(output.value);
  };
  std::vector<ValueId> numbers(result.values.size(), kNoValue);
  for_each_value([&](ValueId value) { numbers[value] = value; });
  ValueId live = 0;
  for (ValueId value = 0; value < numbers.size(); ++value) {
    if (numbers[value] == kNoValue) continue;
    if (live != value) result.values[live] = std::move(result.values[value]);
    numbers[value] = live++;
  }
  if (live == result.values.size()) return;
  result.values.resize(live);
  for_each_value([&](ValueId& value) { value = numbers[value]; });
}

}  // namespace oarlock
