// Estimates, in microseconds, of what a tiling adds to a chain of kernels: a weighted sum of terms that count its
// work. bench/cuda/fit.py fits the weights to what cuda_tilings measures.
#pragma once

#include <array>

#include "core/backends/cuda/module/tiling.h"

namespace oarlock::cuda {

using CostTerms = std::array<float, 20>;

CostTerms cost_terms(const Card& card, const Gemm& gemm, const WarpTiling& tiling);
CostTerms cost_terms(const Card& card, const Gemm& gemm, const WarpgroupTiling& tiling);
CostTerms cost_terms(const Card& card, const ExpandDepthwise& fused, const PatchTiling& tiling);

float estimate(const Card& card, const Gemm& gemm, const GemmTiling& tiling);
float estimate(const Card& card, const ExpandDepthwise& fused, const PatchTiling& tiling);

}  // namespace oarlock::cuda
