#include "core/base/memory.h"

#include <cstdlib>

#include "core/base/error.h"
#include "core/base/load_heap.h"

namespace oarlock {

// Aligned by hand: glibc's aligned allocation splits off fragments that keep freed blocks from being reused.
std::shared_ptr<std::byte> allocate(size_t bytes) {
  if (std::shared_ptr<std::byte> pages = LoadHeap::try_allocate(bytes)) return pages;
  size_t space = bytes + kAlignment;
  void* const block = space < bytes ? nullptr : std::malloc(space);
  if (block == nullptr) fail(ErrorCode::kOutOfMemory, "out of memory: cannot allocate ", bytes, " bytes");
  void* start = block;
  std::align(kAlignment, bytes, start, space);
  return {static_cast<std::byte*>(start), [block](std::byte*) { std::free(block); }};
}

}  // namespace oarlock
