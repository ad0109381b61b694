#include <array>

#include "core/graph/ops/lists.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"
#include "core/import/onnx/scope.h"
#include "core/import/onnx/subgraphs.h"

namespace oarlock::onnx {
namespace {

// A graph attribute, with the outer values that it reads.
class Subgraph {
 public:
  Subgraph(SourceNode& node, std::string_view attribute) : outer_(node.scope()) {
    const onnx_proto::Attribute* found = node.attribute(attribute);
    if (found == nullptr || !found->has_g())
      fail(ErrorCode::kInvalidModel, "attribute ", quote(attribute), " is missing");
    graph_ = &found->g();
    names_ = captured_names(*graph_);
    for (const std::string_view name : names_) captured_.push_back(outer_.find(name));
  }

  const onnx_proto::Graph& graph() const { return *graph_; }
  const std::vector<Term>& captured() const { return captured_; }

  // `captured` starts with captured(), as terms of `builder`.
  std::vector<Term> convert(ShapeTracker& builder, std::span<const Term> arguments,
                            std::span<const Term> captured) const {
    require(std::ssize(arguments) == graph_->input_size(), "its body takes a different number of inputs");
    Scope scope(outer_, builder);
    for (size_t i = 0; i < names_.size(); ++i) scope.bind(names_[i], captured[i]);
    for (size_t i = 0; i < arguments.size(); ++i) scope.bind(graph_->input(static_cast<int>(i)).name(), arguments[i]);
    return scope.convert(*graph_);
  }

 private:
  Scope& outer_;
  const onnx_proto::Graph* graph_;
  std::vector<std::string_view> names_;
  std::vector<Term> captured_;
};

std::vector<Term> joined(std::span<const Term> first, std::span<const Term> second) {
  std::vector<Term> all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

Term set_outputs(SourceNode& node, std::span<const Term> outputs) {
  require(!outputs.empty() && outputs.size() >= node.output_count(), "its body gives too few outputs");
  node.set_outputs(outputs);
  return outputs[0];
}

Term branch(SourceNode& node) {
  node.ignore({"then_branch", "else_branch"});
  if (const std::optional<double> known = node.input(0).number()) {
    const Subgraph taken(node, *known != 0 ? "then_branch" : "else_branch");
    return set_outputs(node, taken.convert(node.scope().builder(), {}, taken.captured()));
  }
  const Subgraph first(node, "then_branch");
  const Subgraph second(node, "else_branch");
  const auto convert = [&](bool is_then, ShapeTracker& builder, std::span<const Term> captured) {
    return (is_then ? first : second).convert(builder, {}, captured.subspan(is_then ? 0 : first.captured().size()));
  };
  return set_outputs(node, add_branches(node.input(0), joined(first.captured(), second.captured()), convert));
}

Term loop(SourceNode& node) {
  const Subgraph body(node, "body");
  const auto convert = [&](const Iteration& iteration) {
    std::vector<Term> arguments = joined(std::array{iteration.index, iteration.condition}, iteration.carried);
    // Some exporters declare these two as vectors of one element.
    for (int i = 0; i < std::min(2, body.graph().input_size()); ++i) {
      Term& argument = arguments[static_cast<size_t>(i)];
      if (body.graph().input(i).type().tensor_type().shape().dim_size() == 1) argument = argument.flat();
    }
    return body.convert(iteration.index.builder(), arguments, iteration.captured);
  };
  const auto carried = std::span(node.inputs()).subspan(std::min<size_t>(2, node.inputs().size()));
  return set_outputs(node,
                     add_loop(node.scope().builder(), node.input(0), node.input(1), carried, body.captured(), convert));
}

int64_t entry(std::span<const int64_t> list, size_t index) { return index < list.size() ? list[index] : 0; }
Term reversed(Term x, int64_t axis) { return x.slice(axis, -1, INT64_MIN, -1); }

// `inputs` are the states, then the `scanned` tensors.
std::vector<Term> add_scan(SourceNode& node, const Subgraph& body, std::span<const Term> inputs, size_t scanned,
                           std::span<const Term> captured) {
  const size_t states = inputs.size() - scanned;
  const auto axes = node.integers("scan_input_axes");
  const auto directions = node.integers(node.opset() < 9 ? "directions" : "scan_input_directions");
  const auto convert = [&](const Iteration& iteration) {
    std::vector<Term> arguments = iteration.carried;
    for (size_t i = 0; i < scanned; ++i) {
      const Term position = entry(directions, i) != 0 ? -1 - iteration.index : iteration.index;
      arguments.push_back(iteration.captured[captured.size() + i].gather(position, entry(axes, i)));
    }
    return joined({&iteration.condition, 1}, body.convert(iteration.index.builder(), arguments, iteration.captured));
  };
  const Term trips = inputs[states].size(entry(axes, 0));
  std::vector<Term> outputs =
      add_loop(trips.builder(), trips, {}, inputs.first(states), joined(captured, inputs.subspan(states)), convert);
  const auto output_axes = node.integers("scan_output_axes");
  const auto output_directions = node.integers("scan_output_directions");
  for (size_t i = 0; states + i < outputs.size(); ++i) {
    Term& output = outputs[states + i];
    if (entry(output_directions, i) != 0) output = reversed(output, 0);
    if (entry(output_axes, i) != 0) output = output.move_axis(0, entry(output_axes, i));
  }
  return outputs;
}

Term scan(SourceNode& node) {
  const Subgraph body(node, "body");
  const bool is_batched = node.opset() < 9;
  const int64_t count = node.integer("num_scan_inputs");
  require(count >= 1 && count + (is_batched ? 1 : 0) <= std::ssize(node.inputs()), "num_scan_inputs is out of range");
  const auto scanned = static_cast<size_t>(count);
  if (!is_batched) return set_outputs(node, add_scan(node, body, node.inputs(), scanned, body.captured()));

  // In opset 8 every input and output has a batch axis in front.
  support(!node.input(0), "sequence_lens is not supported");
  const auto inputs = std::span(node.inputs()).subspan(1);
  const auto scan_one = [&](const Iteration& iteration) {
    const auto captured = std::span(iteration.captured).first(body.captured().size());
    std::vector<Term> rows;
    for (const Term& input : std::span(iteration.captured).subspan(captured.size()))
      rows.push_back(input.gather(iteration.index));
    return joined({&iteration.condition, 1}, add_scan(node, body, rows, scanned, captured));
  };
  return set_outputs(
      node, add_loop(node.scope().builder(), inputs[0].size(0), {}, {}, joined(body.captured(), inputs), scan_one));
}

Term sequence_map(SourceNode& node) {
  const Subgraph body(node, "body");
  std::vector<Term> lists;
  for (const auto& output : body.graph().output())
    lists.push_back(node.constant(Tensor::list(to_type(output.type()).dtype, {})));
  const auto convert = [&](const Iteration& iteration) {
    std::vector<Term> arguments;
    for (const Term& input : std::span(iteration.captured).subspan(body.captured().size())) {
      arguments.push_back(input.type().is_list ? input.apply(op::ListAt{}, {iteration.index}) : input);
    }
    std::vector<Term> items = body.convert(iteration.index.builder(), arguments, iteration.captured);
    for (size_t i = 0; i < items.size(); ++i) items[i] = iteration.carried[i].apply(op::ListInsert{}, {items[i]});
    return joined({&iteration.condition, 1}, items);
  };
  const Term trips = node.input(0).apply(op::ListLength{});
  return set_outputs(node,
                     add_loop(trips.builder(), trips, {}, lists, joined(body.captured(), node.inputs()), convert));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"If", branch},
    {"Loop", loop},
    {"Scan", scan},
    {"SequenceMap", sequence_map},
});

}  // namespace

Term apply_graph(SourceNode& node, std::string_view attribute, Term x) {
  const Subgraph graph(node, attribute);
  const std::vector<Term> outputs = graph.convert(x.builder(), {&x, 1}, graph.captured());
  require(outputs.size() == 1, "its subgraph must give one output");
  return outputs[0];
}

std::span<const Operator> control_operators() { return kOperators; }

}  // namespace oarlock::onnx
