// Descriptions in the JSON that paddle/inspect.h sets out.
#pragma once

#include <span>
#include <string>

#include "core/graph/graph.h"
#include "core/import/unsupported.h"

namespace oarlock::inspect {

// Only the types and shapes of `inputs` are read. With none, the graph's own are used.
std::string describe_graph(const Graph& graph, std::string_view format, std::span<const Tensor> inputs);
std::string describe_outline(const Outline& outline);

std::string describe_system();

}  // namespace oarlock::inspect
