#pragma once

#include "core/graph/graph.h"

namespace oarlock::cpu {

// The rewrites that suit this back end alone.
void rewrite_for_cpu(Graph& graph);

}  // namespace oarlock::cpu
