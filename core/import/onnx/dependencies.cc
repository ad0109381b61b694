#include "core/import/onnx/dependencies.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/base/error.h"
#include "core/import/prune.h"

namespace oarlock::onnx {
namespace {

NodeNames names_of(const onnx_proto::Node& node);

// The names that a subgraph reads from the graphs around it.
std::vector<std::string_view> captured_names(const onnx_proto::Graph& graph) {
  std::unordered_set<std::string_view> seen{std::string_view()};
  for (const auto& input : graph.input()) seen.insert(input.name());
  for (const auto& stored : graph.initializer()) seen.insert(stored.name());
  for (const auto& stored : graph.sparse_initializer()) seen.insert(stored.values().name());
  for (const auto& node : graph.node()) seen.insert(node.output().begin(), node.output().end());
  std::vector<std::string_view> captured;
  const auto read = [&](std::string_view name) {
    if (seen.insert(name).second) captured.push_back(name);
  };
  for (const auto& node : graph.node()) std::ranges::for_each(names_of(node).reads, read);
  for (const auto& output : graph.output()) read(output.name());
  return captured;
}

NodeNames names_of(const onnx_proto::Node& node) {
  NodeNames names{{node.input().begin(), node.input().end()}, {node.output().begin(), node.output().end()}};
  for (const onnx_proto::Attribute& attribute : node.attribute()) {
    if (!attribute.has_g()) continue;
    for (const std::string_view name : captured_names(attribute.g())) names.reads.push_back(name);
  }
  return names;
}

// Keeps the file's order where it can. The standard asks for sorted nodes, but optimisers do not always write them.
std::vector<size_t> running_order(const std::vector<NodeNames>& nodes) {
  std::unordered_map<std::string_view, size_t> writer;
  writer.reserve(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string_view name : nodes[i].writes) {
      if (!name.empty()) writer.emplace(name, i);
    }
  }
  std::vector<size_t> order;
  std::vector<bool> is_visited(nodes.size());
  std::vector<std::pair<size_t, size_t>> path;  // Each node, with the next of its inputs to follow.
  for (size_t root = 0; root < nodes.size(); ++root) {
    if (!is_visited[root]) path.emplace_back(root, 0);
    while (!path.empty()) {
      const size_t node = path.back().first;
      const size_t next = path.back().second++;
      is_visited[node] = true;
      if (next == nodes[node].reads.size()) {
        order.push_back(node);
        path.pop_back();
      } else if (const auto found = writer.find(nodes[node].reads[next]);
                 found != writer.end() && !is_visited[found->second]) {
        path.emplace_back(found->second, 0);
      }
    }
  }
  return order;
}

}  // namespace

Schedule schedule(const Nodes& nodes, std::span<const std::string> outputs) {
  std::vector<NodeNames> names;
  names.reserve(static_cast<size_t>(nodes.size()));
  for (const onnx_proto::Node& node : nodes) names.push_back(names_of(node));
  const std::vector<size_t> order = running_order(names);
  std::vector<NodeNames> sorted;
  sorted.reserve(order.size());
  for (const size_t index : order) sorted.push_back(std::move(names[index]));

  Pruned pruned = prune(sorted, outputs);
  Schedule result{{}, std::move(pruned.sources)};
  for (size_t i = 0; i < order.size(); ++i) {
    if (pruned.is_needed[i]) result.nodes.push_back(&nodes[static_cast<int>(order[i])]);
  }
  return result;
}

}  // namespace oarlock::onnx
