// Finds the part of a model that the wanted outputs depend on, before any of it is converted.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace oarlock {

// The tensors that a node reads (those that its subgraphs capture included) and writes. Empty names are ignored.
struct NodeNames {
  std::vector<std::string_view> reads;
  std::vector<std::string_view> writes;
};

struct Pruned {
  std::vector<bool> is_needed;  // For each node.
  // What those nodes and the outputs read but no earlier node writes: inputs, weights and misspelt names.
  std::unordered_set<std::string_view> sources;
};

// `nodes` are in the order that they run. A name may be written more than once; an output is its last value.
// The result's views point into the arguments' strings.
Pruned prune(std::span<const NodeNames> nodes, std::span<const std::string> outputs);

}  // namespace oarlock
