// The CPU back end: SIMD kernels for float32, and the reference back end for everything else.
#pragma once

#include <memory>

#include "core/graph/graph.h"
#include "core/runtime/program.h"

namespace oarlock::cpu {

// `threads` is at least 1.
std::unique_ptr<Program> compile(Graph graph, int threads);

}  // namespace oarlock::cpu
