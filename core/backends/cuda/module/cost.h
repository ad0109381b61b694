// Estimates, in microseconds, of what a tiling adds to a chain of kernels. Only their order matters.
#pragma once

#include "core/backends/cuda/module/tiling.h"

namespace oarlock::cuda {

float estimate(const Card& card, const Gemm& gemm, const GemmTiling& tiling);
float estimate(const Card& card, const ExpandDepthwise& fused, const PatchTiling& tiling);

}  // namespace oarlock::cuda
