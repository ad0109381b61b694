#pragma once

#include <string>

#include "core/backends/cuda/module/libraries/libraries.h"
#include "core/backends/cuda/plan.h"
#include "tests/support/test_graph.h"

namespace oarlock::cuda {

// `libraries` may be null, and must otherwise outlive the plan.
Plan plan_of(const test::TestGraph& g, Math math = Math::kHalf, ModuleLibraries* libraries = nullptr);

// Such as "Gemm download host". A recurrent layer in cuBLASLt is "RecurrentCall".
std::string outline(const Plan& plan);

}  // namespace oarlock::cuda
