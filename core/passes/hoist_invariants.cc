// Computes once, before a loop, whatever its body would compute alike in every iteration.
//
// That work goes into a branch that is taken only if the loop runs at all: with no iterations it may be invalid, as
// the first row of an empty input is.
#include <algorithm>

#include "core/graph/ops/control.h"
#include "core/graph/ops/movement.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

constexpr size_t kFirstCarried = 2;  // A loop and its body both have two inputs before the carried ones.

bool is_pure(const Node& node) {
  const auto has_pure_nodes = [](const Graph& body) { return std::ranges::all_of(body.nodes, is_pure); };
  return node.op.kind().is_pure && std::ranges::all_of(node.subgraphs, has_pure_nodes);
}

bool reads_only(const Node& node, const std::vector<bool>& marked) {
  return std::ranges::all_of(node.inputs, [&](ValueId input) { return input == kNoValue || marked[input]; });
}

// A loop's body in two parts, which number their values as it does.
struct Parts {
  Graph once;                    // Its outputs are the last inputs of `repeated`.
  std::vector<ValueId> sources;  // What the outer graph passes to `once`.
  Graph repeated;
};

std::optional<Parts> split_body(const Node& loop) {
  const Graph& body = loop.subgraphs[0];
  Parts parts{{body.values, {}, {}, {}}, {}, {body.values, {}, body.inputs, body.outputs}};
  // Arithmetic on shapes stays in the body. It is folded when that is planned, and tells the planner its sizes.
  std::vector<bool> is_folded(body.values.size());
  for (size_t value = 0; value < is_folded.size(); ++value) is_folded[value] = body.values[value].constant.defined();
  std::vector<bool> is_invariant = is_folded;
  for (size_t i = kFirstCarried; i < body.inputs.size(); ++i) {
    const bool is_carried = i - kFirstCarried < loop.op.as<op::Loop>()->carried;
    if (is_carried && body.outputs[i - 1].value != body.inputs[i].value) continue;
    is_invariant[body.inputs[i].value] = true;
    parts.once.inputs.push_back(body.inputs[i]);
    parts.sources.push_back(loop.inputs[i]);
  }

  std::vector<ValueId> moved;
  bool saves_work = false;
  for (const Node& node : body.nodes) {
    const bool folds = node.op.is<op::ShapeOf>() || (node.subgraphs.empty() && reads_only(node, is_folded));
    const bool repeats_itself = reads_only(node, is_invariant) && is_pure(node);
    for (const ValueId output : node.outputs) {
      is_folded[output] = folds;
      is_invariant[output] = repeats_itself;
    }
    if (repeats_itself) parts.once.nodes.push_back(node);
    if (repeats_itself && !folds) {
      moved.insert(moved.end(), node.outputs.begin(), node.outputs.end());
      saves_work |= !node.op.kind().is_view;
    } else {
      parts.repeated.nodes.push_back(node);
    }
  }
  const std::vector<uint32_t> uses = count_uses(parts.repeated);
  for (const ValueId value : moved) {
    if (uses[value] == 0) continue;
    parts.repeated.inputs.push_back(parts.once.outputs.emplace_back(Port{{}, value, body.values[value].type}));
  }
  return saves_work && !parts.once.outputs.empty() ? std::optional(std::move(parts)) : std::nullopt;
}

// A graph with the ports of `graph` that computes nothing.
Graph stand_in_for(const Graph& graph, Evaluator evaluate) {
  Graph stand_in;
  Builder builder(stand_in, evaluate);
  for (const Port& input : graph.inputs) builder.add_input({}, graph.values[input.value].type);
  for (const Port& output : graph.outputs) {
    const TensorType& type = graph.values[output.value].type;
    builder.add_output({}, builder.constant(type.is_list ? Tensor::list(type.dtype, {}) : Tensor(type.dtype, {0})));
  }
  return stand_in;
}

ValueId runs_at_all(Builder& builder, ValueId trips, ValueId condition) {
  if (condition == kNoValue) condition = builder.constant(Tensor::scalar(true));
  if (trips == kNoValue) return condition;
  const ValueId has_trips = builder.binary(op::BinaryKind::kLess, builder.scalar(0, DType::kInt64), trips);
  return builder.binary(op::BinaryKind::kAnd, condition, has_trips);
}

}  // namespace

void hoist_invariants(Rewriter& rewriter, const Node& node) {
  std::optional<Parts> parts = node.op.is<op::Loop>() ? split_body(node) : std::nullopt;
  if (!parts) return;
  for (Graph* part : {&parts->once, &parts->repeated}) {
    Rewriter::run(*part, rewriter.evaluator(), [](Rewriter&, const Node&) {});  // Drops what only the other needs.
  }
  const size_t count = parts->once.outputs.size();
  std::vector<Graph> branches(2);
  branches[1] = stand_in_for(parts->once, rewriter.evaluator());
  branches[0] = std::move(parts->once);
  parts->sources.insert(parts->sources.begin(), runs_at_all(rewriter, node.inputs[0], node.inputs[1]));

  std::vector<ValueId> inputs = node.inputs;
  for (const ValueId hoisted : rewriter.add(op::If{}, parts->sources, count, std::move(branches))) {
    inputs.push_back(hoisted);
  }
  std::vector<Graph> bodies(1);
  bodies[0] = std::move(parts->repeated);
  const std::vector<ValueId> outputs = rewriter.add(node.op, inputs, node.outputs.size(), std::move(bodies));
  for (size_t i = 0; i < outputs.size(); ++i) rewriter.replace(node.outputs[i], outputs[i]);
}

}  // namespace oarlock::passes
