#include "core/runtime/arena.h"

#include <algorithm>
#include <vector>

#include "core/base/checked.h"

namespace oarlock {

// Each block takes the lowest gap that fits, so the start of the arena is reused most and stays in cache.
size_t lay_out_arena(std::span<ArenaBlock> blocks, size_t alignment) {
  std::vector<const ArenaBlock*> live;  // By offset.
  size_t total = 0;
  for (ArenaBlock& block : blocks) {
    std::erase_if(live, [&](const ArenaBlock* other) { return other->last_step < block.first_step; });
    block.offset = 0;
    auto next = live.begin();
    for (; next != live.end() && (*next)->offset - block.offset < block.bytes; ++next) {
      block.offset = round_up((*next)->offset + (*next)->bytes, alignment);
    }
    live.insert(next, &block);
    const int64_t end = checked_add(static_cast<int64_t>(block.offset), static_cast<int64_t>(block.bytes));
    total = std::max(total, checked_size(end));
  }
  return total;
}

}  // namespace oarlock
