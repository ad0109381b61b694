// Stretches of a graph's nodes that run on their own.
#pragma once

#include "core/graph/graph.h"

namespace oarlock::inspect {

// The nodes from `first` up to `end`. Its inputs are the values that cross the cut before `first`, and its outputs
// those that cross the cut before `end`, so sections join end to end. At the graph's ends they are the graph's own.
// The weights are shared.
Graph section_of(const Graph& graph, size_t first, size_t end);

}  // namespace oarlock::inspect
