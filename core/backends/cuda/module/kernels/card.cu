#include "core/backends/cuda/module/queue.h"

namespace oarlock::cuda {
namespace {

// The driver picks one of several compilations of the module. This tells which.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
__device__ int compiled_for[2] = {__CUDA_ARCH__, 1};
#elif defined(__CUDA_ARCH__)
__device__ int compiled_for[2] = {__CUDA_ARCH__, 0};
#else
__device__ int compiled_for[2];
#endif

}  // namespace

Card inspect_card() {
  int device = 0;
  int features[2] = {};
  Card card;
  check(cudaGetDevice(&device), "find the GPU");
  check(cudaMemcpyFromSymbol(features, compiled_for, sizeof features), "load its kernels");
  check(cudaDeviceGetAttribute(&card.multiprocessors, cudaDevAttrMultiProcessorCount, device), "describe the GPU");
  check(cudaDeviceGetAttribute(&card.shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
        "describe the GPU");
  card.overlaps = features[0] >= 900;
  card.warpgroup = features[1] != 0;
  return card;
}

}  // namespace oarlock::cuda
