// Rewrites that split a window into windows of fewer axes.
#pragma once

#include "core/passes/rewriter.h"

namespace oarlock::cpu {

// A pool of three axes, or of two with large windows that overlap, becomes two pools.
void split_pool(Rewriter& rewriter, const Node& node);

// A convolution of a volume becomes one of its images for each depth of the kernel. So does a transposed convolution
// whose results do not overlap in depth. Subgraphs are left alone, and so is a node that another back end takes whole.
void split_volume_convolutions(Graph& graph, FunctionRef<bool(const Node& node)> is_taken);

}  // namespace oarlock::cpu
