#pragma once

#include <span>

#include "core/runtime/host_plan.h"

namespace oarlock {

// Offers each step to the one that reads its result; see Step::absorb. An absorbed step moves to its reader's place.
// `reads` counts each value's readers, graph outputs included.
void join_steps(HostPlan& plan, const Graph& graph, std::span<const uint32_t> reads);

}  // namespace oarlock
