#pragma once

#include <span>
#include <vector>

#include "core/base/function_ref.h"
#include "core/graph/graph.h"

namespace oarlock {

// Runs one of the node's subgraphs and returns its outputs. It may take the inputs.
using RunSubgraph = FunctionRef<std::vector<Tensor>(size_t subgraph, std::span<Tensor> inputs)>;

// Runs an If or a Loop. It takes the inputs, so that a body can change in place what nothing else holds.
std::vector<Tensor> run_control_flow(const Node& node, std::span<Tensor> inputs, RunSubgraph run_subgraph);

}  // namespace oarlock
