// Dividing work among threads, and scratch memory among its uses.
#pragma once

#include <algorithm>
#include <cstddef>

#include "core/backends/cpu/kernels/rows.h"
#include "core/base/checked.h"
#include "core/base/memory.h"

namespace oarlock::cpu {

// One of `count` nearly equal parts.
struct Share {
  size_t index = 0;
  size_t count = 1;

  Range of(size_t total) const {
    if (count == 1) return {0, total};
    const auto boundary = [&](size_t part) { return total / count * part + std::min(total % count, part); };
    return {boundary(index), boundary(index + 1)};
  }
};

// Work is counted in floating-point operations. Moving an element takes about as long as this many.
constexpr double kMoveCost = 16;

// How many of `threads` are worth waking for this much work.
inline size_t useful_threads(double work, int threads) {
  constexpr double kLeastPerThread = 5e5;
  return static_cast<size_t>(std::clamp<double>(work / kLeastPerThread, 1, threads));
}

// The product of sizes that no tensor has vouched for.
template <class... Sizes>
size_t checked_product(Sizes... sizes) {
  int64_t product = 1;
  ((product = checked_mul(product, static_cast<int64_t>(sizes))), ...);
  return checked_size(product);
}

// Hands out the offsets of consecutive, aligned arrays of floats.
class ScratchLayout {
 public:
  size_t add(size_t floats) { return add_bytes(checked_product(floats, sizeof(float))); }
  size_t add_bytes(size_t bytes) {
    const size_t offset = bytes_;
    bytes_ = round_up(checked_size(checked_add(static_cast<int64_t>(bytes_), static_cast<int64_t>(bytes))), kAlignment);
    return offset;
  }
  size_t bytes() const { return bytes_; }

 private:
  size_t bytes_ = 0;
};

inline float* floats_at(std::byte* scratch, size_t offset) { return reinterpret_cast<float*>(scratch + offset); }

}  // namespace oarlock::cpu
