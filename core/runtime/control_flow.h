#pragma once

#include <span>
#include <vector>

#include "core/base/function_ref.h"
#include "core/graph/graph.h"

namespace oarlock {

// Runs one of the node's subgraphs and returns its outputs.
using RunSubgraph = FunctionRef<std::vector<Tensor>(size_t subgraph, std::span<const Tensor> inputs)>;

// Runs an If or a Loop.
std::vector<Tensor> run_control_flow(const Node& node, std::span<const Tensor> inputs, RunSubgraph run_subgraph);

}  // namespace oarlock
