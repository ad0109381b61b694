// The first half of planning, which every back end shares: what a graph comes to for given input shapes.
#pragma once

#include <span>
#include <vector>

#include "core/graph/graph.h"

namespace oarlock {

enum class NodeState : uint8_t {
  kFolded,   // It depends only on shapes and constants; its outputs are now constants.
  kFixed,    // The shapes of its inputs and outputs are known.
  kDynamic,  // It handles a list, owns subgraphs, or has a shape that depends on data.
};

struct Resolution {
  std::vector<Value> values;  // In place of Graph::values.
  std::vector<NodeState> nodes;
};

// Reads only the types and shapes of `inputs`. Shapes that the graph cannot take are an error naming the node.
Resolution resolve(const Graph& graph, std::span<const Tensor> inputs, Evaluator evaluate);

// Whether a resolved node's output is just the elements of its input 0: a reshape, or a transpose that moves
// only axes of size 1.
bool moves_no_data(const Node& node, std::span<const Value> values);

}  // namespace oarlock
