#include "core/runtime/arena.h"

#include <algorithm>
#include <map>
#include <queue>
#include <vector>

#include "core/base/checked.h"

namespace oarlock {
namespace {

// The free parts of an arena that has no end.
class Gaps {
 public:
  size_t take(size_t bytes) {
    // Real models have a handful of gaps. Trying thousands for each block would take quadratic time.
    constexpr int kMostTries = 64;
    auto gap = ends_.begin();
    for (int tries = 0; gap != ends_.end() && tries < kMostTries; ++gap, ++tries) {
      const size_t start = gap->second;
      if (gap->first - start < bytes) continue;
      if ((gap->second += bytes) == gap->first) ends_.erase(gap);
      return start;
    }
    const size_t start = top_;
    top_ = checked_size(checked_add(static_cast<int64_t>(start), static_cast<int64_t>(bytes)));
    return start;
  }

  void give_back(size_t start, size_t end) {
    if (const auto below = ends_.find(start); below != ends_.end()) {
      start = below->second;
      ends_.erase(below);
    }
    if (end == top_) {
      top_ = start;
    } else if (const auto above = ends_.upper_bound(end); above != ends_.end() && above->second == end) {
      above->second = start;
    } else {
      ends_.emplace(end, start);
    }
  }

 private:
  std::map<size_t, size_t> ends_;  // From the end of each gap below top_ to its start.
  size_t top_ = 0;
};

}  // namespace

// Each block takes the lowest gap that fits, so the start of the arena is reused most and stays in cache.
size_t lay_out_arena(std::span<ArenaBlock> blocks, size_t alignment) {
  const auto ends_later = [](const ArenaBlock* a, const ArenaBlock* b) { return a->last_step > b->last_step; };
  std::priority_queue<const ArenaBlock*, std::vector<const ArenaBlock*>, decltype(ends_later)> live;
  Gaps gaps;
  size_t total = 0;
  for (ArenaBlock& block : blocks) {
    for (; !live.empty() && live.top()->last_step < block.first_step; live.pop()) {
      gaps.give_back(live.top()->offset, live.top()->offset + round_up(live.top()->bytes, alignment));
    }
    block.offset = 0;
    if (block.bytes == 0) continue;
    block.offset = gaps.take(round_up(checked_size(static_cast<int64_t>(block.bytes)), alignment));
    live.push(&block);
    total = std::max(total, block.offset + block.bytes);
  }
  return total;
}

}  // namespace oarlock
