// How much is computed ahead of a run. A few bytes of a file can describe any amount of arithmetic on constants.
#pragma once

#include <cstdint>
#include <span>

#include "core/graph/graph.h"

namespace oarlock {

// Results up to this size are computed as a graph is built. Larger ones wait for the folding pass, which frees each
// input as soon as it is dead.
constexpr int64_t kEagerFoldElements = 8192;

// About what it costs to compute the node, in elements read or written; 0 unless all its inputs are constants.
uint64_t folding_work(const Node& node, std::span<const Value> values);

}  // namespace oarlock
