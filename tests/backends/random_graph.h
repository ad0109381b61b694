// A seeded generator of whole networks, spelt as exporters spell them and biased towards what gets fused.
#pragma once

#include "tests/support/test_graph.h"

namespace oarlock::test {

// Adds inputs, from one to `most_blocks` blocks such as a residual or an attention layer, and outputs.
void build_random_graph(TestGraph& graph, int most_blocks);

// One line for each node, to show with a failure.
std::string list_nodes(const Graph& graph);

}  // namespace oarlock::test
