#pragma once

#include "core/backends/cuda/plan.h"
#include "core/runtime/program.h"

namespace oarlock::cuda {

StepReport report_step(const Graph& graph, const Plan& plan, size_t step, double seconds);

}  // namespace oarlock::cuda
