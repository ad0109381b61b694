#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "core/backends/cuda/device.h"
#include "core/base/tensor.h"

namespace oarlock::cuda {

// Makes outputs in device memory, and reuses those that the caller has freed: the driver's allocator takes longer
// than a small model, and a graph is good only for the addresses that it was made with.
class TensorPool : public std::enable_shared_from_this<TensorPool> {
 public:
  explicit TensorPool(const Device& device) : device_(device) {}

  // The tensor may outlive the pool, and be freed on any thread.
  Tensor make(DType dtype, const Shape& shape);

 private:
  struct Block {
    size_t bytes;
    std::shared_ptr<std::byte> memory;
  };

  std::shared_ptr<std::byte> take(size_t bytes);
  void give_back(Block block);

  Device device_;
  std::mutex mutex_;
  std::vector<Block> free_;  // The most recent last.
};

}  // namespace oarlock::cuda
