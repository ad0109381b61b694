// Matrix products and recurrent layers by cuBLASLt.
#pragma once

#include "core/backends/cuda/module/libraries/call.h"
#include "core/backends/cuda/module/libraries/cublaslt_api.h"

namespace oarlock::cuda::cublaslt {

// A Product in cuBLASLt's terms. Its matrices are column-major, so it computes the transpose: weights' * input.
struct Description {
  Description(const Api& api, const Product& product);

  Object operation, weights, input, result, preference;
};

// It outlives its calls.
class Handle {
 public:
  explicit Handle(const Symbols& symbols);

  const Api& api() const { return api_; }
  void* get() const { return handle_.get(); }

  std::unique_ptr<ModuleCall> plan(const Product& product) const;
  std::unique_ptr<ModuleCall> plan(const Recurrent& layer) const;

 private:
  Api api_;
  Object handle_;
};

}  // namespace oarlock::cuda::cublaslt
