#include "core/base/checked.h"

#include <limits>

#include "core/base/error.h"

namespace oarlock {
namespace {

constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
constexpr int64_t kSmallest = std::numeric_limits<int64_t>::min();

uint64_t magnitude(int64_t value) {
  return value < 0 ? 0 - static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}

}  // namespace

int64_t checked_add(int64_t a, int64_t b) {
  if (b > 0 ? a > kLargest - b : a < kSmallest - b) {
    fail(ErrorCode::kOutOfMemory, "a size is too large: ", a, " + ", b, " overflows");
  }
  return a + b;
}

int64_t checked_mul(int64_t a, int64_t b) {
  const bool both_small = ((magnitude(a) | magnitude(b)) >> 31) == 0;  // Spares planning a division.
  if (!both_small && a != 0 && magnitude(b) > static_cast<uint64_t>(kLargest) / magnitude(a)) {
    fail(ErrorCode::kOutOfMemory, "a size is too large: ", a, " x ", b, " overflows");
  }
  return a * b;
}

size_t checked_size(int64_t bytes) {
  // The margin lets callers add alignment and padding without checking again.
  constexpr uint64_t kLimit = static_cast<uint64_t>(std::numeric_limits<ptrdiff_t>::max()) - 65536;
  if (static_cast<uint64_t>(bytes) > kLimit) {
    fail(ErrorCode::kOutOfMemory, "a size of ", bytes, " bytes is too large for this process's address space");
  }
  return static_cast<size_t>(bytes);
}

}  // namespace oarlock
