// Stand-ins for cuBLASLt and cuDNN on host memory. They know only what their descriptors were told, check that
// against NVIDIA's documented rules, and compute in plain loops.
#pragma once

#include <set>
#include <string>

#include "core/backends/cuda/module/libraries/loader.h"
#include "core/base/tensor.h"

namespace oarlock::cuda::fake {

struct World {
  std::set<Library> missing;
  std::string failing;  // A function that returns `status` instead of working.
  int status = 0;
  size_t cudnn_runtime = 13000;

  int opened = 0;
  int objects = 0;  // Handles and descriptors that have not been destroyed.
  int heuristics = 0;
  bool used_tensor_cores = false;
  void* stream = nullptr;  // Of the last computation.
};

// Starts afresh.
World& new_world();
World& world();

Symbols open(Library library);
Symbols cublaslt_symbols();
Symbols cudnn_symbols();

// `count` elements of float32 or float16.
Tensor read_floats(const void* memory, DType type, int64_t count);
void write_floats(void* memory, DType type, const Tensor& values);
// Keeps 11 bits of each, as tf32 does.
Tensor rounded(const Tensor& values);

inline bool is_aligned(const void* pointer, uint64_t bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

template <class Callable>
void* address(Callable callable) {
  return reinterpret_cast<void*>(+callable);
}

}  // namespace oarlock::cuda::fake
