#include "core/backends/cuda/tensor_pool.h"

#include <algorithm>

namespace oarlock::cuda {
namespace {

constexpr size_t kMaxFreeBlocks = 32;

}  // namespace

Tensor TensorPool::make(DType dtype, const Shape& shape) {
  const size_t bytes = byte_size(dtype, shape);
  const std::shared_ptr<std::byte> memory = take(bytes);
  std::shared_ptr<void> owner(memory.get(), [pool = weak_from_this(), block = Block{bytes, memory}](void*) mutable {
    if (const std::shared_ptr<TensorPool> alive = pool.lock()) alive->give_back(std::move(block));
  });
  return {dtype, shape, memory.get(), std::move(owner), Memory::kCuda};
}

std::shared_ptr<std::byte> TensorPool::take(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  free_.reserve(kMaxFreeBlocks);  // So that giving back cannot fail.
  // The lowest address that fits, so that the same outputs come to the same places in whatever order they were freed.
  auto best = free_.end();
  for (auto block = free_.begin(); block != free_.end(); ++block) {
    const bool fits = block->bytes == bytes;
    if (fits && (best == free_.end() || block->memory < best->memory)) best = block;
  }
  if (best == free_.end()) {
    // Sizes that are no longer asked for would otherwise pile up.
    std::erase_if(free_, [&](const Block& block) { return block.bytes > 1 << 20; });
    return device_.allocate(bytes);
  }
  std::shared_ptr<std::byte> memory = std::move(best->memory);
  free_.erase(best);
  return memory;
}

void TensorPool::give_back(Block block) {
  const std::scoped_lock lock(mutex_);
  if (free_.size() == kMaxFreeBlocks) free_.erase(free_.begin());
  free_.push_back(std::move(block));
}

}  // namespace oarlock::cuda
