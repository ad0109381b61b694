// Runs quantised models in integers.
//
// Importers spell quantisation as plain arithmetic and casts, and weights fold into floats, so every back end and
// pass can take such a model as it is. These rewrites find the quantisation again.
#pragma once

#include "core/graph/graph.h"

namespace oarlock::cpu {

// Replaces round trips through 8-bit tensors with Snap. It must run before scales are folded into products.
void recognize_quantization(Graph& graph);

// Makes a QuantizedProduct of each product whose data and weights are both on grids, and gives it the Snaps around it.
void fuse_quantization(Graph& graph);

}  // namespace oarlock::cpu
