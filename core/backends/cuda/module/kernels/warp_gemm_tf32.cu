#include "core/backends/cuda/module/kernels/warp_gemm.cuh"

namespace oarlock::cuda {

template WarpGemmKernel find_warp_gemm<Math::kTf32>(const WarpTiling&);

}  // namespace oarlock::cuda
