#pragma once

#include "core/graph/graph.h"

namespace oarlock::cpu {

// Detectors end in several convolutions of one image, each too narrow to fill its vectors. This makes one convolution
// of them, followed by a split, and likewise of the depthwise convolutions after them.
void merge_heads(Graph& graph);

}  // namespace oarlock::cpu
