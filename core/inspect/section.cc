#include "core/inspect/section.h"

#include "core/base/error.h"

namespace oarlock::inspect {
namespace {

// The values that are given or computed before node `cut`, and read from there on.
std::vector<Port> values_across(const Graph& graph, size_t cut) {
  std::vector<bool> is_read(graph.values.size());
  for (const Port& output : graph.outputs) is_read[output.value] = true;
  for (size_t i = cut; i < graph.nodes.size(); ++i) {
    for (const ValueId input : graph.nodes[i].inputs) {
      if (input != kNoValue) is_read[input] = true;
    }
  }
  std::vector<Port> ports;
  const auto add = [&](ValueId value, const std::string& name) {
    if (is_read[value]) ports.push_back({concat(name, '#', ports.size()), value, graph.values[value].type});
  };
  for (const Port& input : graph.inputs) add(input.value, input.name);
  for (size_t i = 0; i < cut; ++i) {
    for (const ValueId output : graph.nodes[i].outputs) add(output, graph.nodes[i].name);
  }
  return ports;
}

}  // namespace

Graph section_of(const Graph& graph, size_t first, size_t end) {
  const size_t count = graph.nodes.size();
  if (first > end || end > count) {
    fail(ErrorCode::kInvalidArgument, "a graph of ", count, " nodes has none from ", first, " up to ", end);
  }
  return {graph.values,
          {graph.nodes.begin() + static_cast<ptrdiff_t>(first), graph.nodes.begin() + static_cast<ptrdiff_t>(end)},
          first == 0 ? graph.inputs : values_across(graph, first),
          end == count ? graph.outputs : values_across(graph, end)};
}

}  // namespace oarlock::inspect
