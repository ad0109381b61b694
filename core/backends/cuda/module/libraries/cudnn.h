// Convolutions by cuDNN.
#pragma once

#include "core/backends/cuda/module/libraries/call.h"
#include "core/backends/cuda/module/libraries/cudnn_api.h"

namespace oarlock::cuda::cudnn {

// A Convolution in cuDNN's terms, where a transposed one is the gradient of x. Each tensor's id is its slot.
struct Description {
  Description(const Api& api, const Convolution& convolution);

  Object window, x, w, y, operation;
};

// One thread uses it at a time, and it outlives its calls.
class Handle {
 public:
  explicit Handle(const Symbols& symbols);

  const Api& api() const { return api_; }
  void* get() const { return handle_.get(); }

  std::unique_ptr<ModuleCall> plan(const Convolution& convolution) const;

 private:
  Api api_;
  Object handle_;
};

}  // namespace oarlock::cuda::cudnn
