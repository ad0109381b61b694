#include <array>

#include "core/graph/ops/lists.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"
#include "core/import/onnx/scope.h"

namespace oarlock::onnx {
namespace {

const onnx_proto::Graph& subgraph(SourceNode& node, std::string_view attribute) {
  const onnx_proto::Attribute* found = node.attribute(attribute);
  if (found == nullptr || !found->has_g())
    fail(ErrorCode::kInvalidModel, "attribute ", quote(attribute), " is missing");
  return found->g();
}

Terms convert(SourceNode& node, const onnx_proto::Graph& graph, Region& region, const Terms& arguments) {
  require(std::ssize(arguments) == graph.input_size(), "its body takes a different number of inputs");
  Scope scope(node.scope(), region);
  for (size_t i = 0; i < arguments.size(); ++i) scope.bind(graph.input(static_cast<int>(i)).name(), arguments[i]);
  return scope.convert(graph);
}

Term always(Region& body) { return body.constant(Tensor::scalar(true)); }

// What the body of a loop that only counts gives.
Terms going_on(Region& body, Terms results) {
  results.insert(results.begin(), always(body));
  return results;
}

Terms inputs_from(const SourceNode& node, size_t first) {
  return {node.inputs().begin() + static_cast<ptrdiff_t>(std::min(first, node.inputs().size())), node.inputs().end()};
}

Term set_outputs(SourceNode& node, const Terms& outputs) {
  require(!outputs.empty() && outputs.size() >= node.output_count(), "its body gives too few outputs");
  node.set_outputs(outputs);
  return outputs[0];
}

Term branch(SourceNode& node) {
  node.ignore({"then_branch", "else_branch"});
  const auto side = [&](Region& region, bool is_then) {
    return convert(node, subgraph(node, is_then ? "then_branch" : "else_branch"), region, {});
  };
  const std::optional<double> known = node.input(0).number();
  return set_outputs(node, known ? side(node.region(), *known != 0) : node.region().branch(node.input(0), side));
}

Term loop(SourceNode& node) {
  const onnx_proto::Graph& graph = subgraph(node, "body");
  const auto iterate = [&](Region& body, Term index, const Terms& carried) {
    Terms arguments = {index, always(body)};
    // Some exporters declare these two as vectors of one element.
    for (int i = 0; i < std::min(2, graph.input_size()); ++i) {
      Term& argument = arguments[static_cast<size_t>(i)];
      if (graph.input(i).type().tensor_type().shape().dim_size() == 1) argument = argument.flat();
    }
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    return convert(node, graph, body, arguments);
  };
  return set_outputs(node, node.region().loop(node.input(0), node.input(1), inputs_from(node, 2), iterate));
}

int64_t entry(std::span<const int64_t> list, size_t index) { return index < list.size() ? list[index] : 0; }

// `inputs` are the states, then the `count` tensors to scan.
Terms add_scan(SourceNode& node, Region& region, const Terms& inputs, int64_t count) {
  require(count >= 1 && count <= std::ssize(inputs), "num_scan_inputs is out of range");
  const Terms states(inputs.begin(), inputs.end() - static_cast<ptrdiff_t>(count));
  const auto scanned = std::span(inputs).subspan(states.size());
  const auto axes = node.integers("scan_input_axes");
  const auto directions = node.integers(node.opset() < 9 ? "directions" : "scan_input_directions");
  const auto iterate = [&](Region& body, Term index, const Terms& carried) {
    Terms arguments = carried;
    for (size_t i = 0; i < scanned.size(); ++i) {
      arguments.push_back(
          body.adopt(scanned[i]).gather(entry(directions, i) != 0 ? -1 - index : index, entry(axes, i)));
    }
    return going_on(body, convert(node, subgraph(node, "body"), body, arguments));
  };
  Terms outputs = region.loop(scanned[0].size(entry(axes, 0)), {}, states, iterate);
  const auto output_axes = node.integers("scan_output_axes");
  const auto output_directions = node.integers("scan_output_directions");
  for (size_t i = 0; states.size() + i < outputs.size(); ++i) {
    Term& output = outputs[states.size() + i];
    if (entry(output_directions, i) != 0) output = output.slice(0, -1, INT64_MIN, -1);
    if (entry(output_axes, i) != 0) output = output.move_axis(0, entry(output_axes, i));
  }
  return outputs;
}

Term scan(SourceNode& node) {
  const int64_t count = node.integer("num_scan_inputs");
  if (node.opset() >= 9) return set_outputs(node, add_scan(node, node.region(), node.inputs(), count));

  // In opset 8 every input and output has a batch axis in front.
  support(!node.input(0), "sequence_lens is not supported");
  const auto scan_one = [&](Region& body, Term index, const Terms&) {
    Terms rows = inputs_from(node, 1);
    for (Term& row : rows) row = body.adopt(row).gather(index);
    return going_on(body, add_scan(node, body, rows, count));
  };
  return set_outputs(node, node.region().loop(node.input(1).size(0), {}, {}, scan_one));
}

Term sequence_map(SourceNode& node) {
  const onnx_proto::Graph& graph = subgraph(node, "body");
  Terms lists;
  for (const auto& output : graph.output())
    lists.push_back(node.constant(Tensor::list(to_type(output.type()).dtype, {})));
  const auto iterate = [&](Region& body, Term index, const Terms& carried) {
    Terms arguments;
    for (const Term& input : node.inputs()) {
      arguments.push_back(input.type().is_list ? body.adopt(input).apply(op::ListAt{}, {index}) : body.adopt(input));
    }
    Terms items = convert(node, graph, body, arguments);
    for (size_t i = 0; i < items.size(); ++i) items[i] = carried[i].apply(op::ListInsert{}, {items[i]});
    return going_on(body, items);
  };
  return set_outputs(node, node.region().loop(node.input(0).apply(op::ListLength{}), {}, lists, iterate));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"If", branch},
    {"Loop", loop},
    {"Scan", scan},
    {"SequenceMap", sequence_map},
});

}  // namespace

Term apply_graph(SourceNode& node, std::string_view attribute, Term x) {
  const Terms outputs = convert(node, subgraph(node, attribute), node.region(), {x});
  require(outputs.size() == 1, "its subgraph must give one output");
  return outputs[0];
}

std::span<const Operator> control_operators() { return kOperators; }

}  // namespace oarlock::onnx
