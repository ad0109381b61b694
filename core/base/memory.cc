#include "core/base/memory.h"

#include <cstdlib>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/load_heap.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace oarlock {
namespace {

// What a block costs beyond its bytes: alignment, its owner and the C library's header.
constexpr size_t kOverhead = 192;

// From this size glibc never reuses a block, so each run that makes one would fault all its pages in again.
constexpr size_t kAlwaysMapped = size_t{32} << 20;

struct Release {
  Charge charge;
  std::shared_ptr<std::byte> pages;  // From a LoadHeap, or else
  void* block = nullptr;             // from the C library.

  void operator()(std::byte* /*start*/) const { std::free(block); }
};

}  // namespace

// Aligned by hand: glibc's aligned allocation splits off fragments that keep freed blocks from being reused.
std::shared_ptr<std::byte> allocate(size_t bytes) {
  Release release{Charge(1, bytes < SIZE_MAX - kOverhead ? bytes + kOverhead : bytes), LoadHeap::try_allocate(bytes)};
  void* start = release.pages.get();
  if (start == nullptr) {
    size_t space = bytes + kAlignment;
    start = release.block = space < bytes ? nullptr : std::malloc(space);
    if (start == nullptr) fail(ErrorCode::kOutOfMemory, "out of memory: cannot allocate ", bytes, " bytes");
    std::align(kAlignment, bytes, start, space);
    if (bytes >= kAlwaysMapped) prefer_huge_pages(static_cast<std::byte*>(start), bytes);
#ifdef __SANITIZE_ADDRESS__
    // The slack would otherwise hide an access that is just out of bounds.
    ASAN_POISON_MEMORY_REGION(release.block, bytes + kAlignment);
    ASAN_UNPOISON_MEMORY_REGION(start, bytes);
#endif
  }
  return {static_cast<std::byte*>(start), std::move(release)};
}

void stop_charging(const std::shared_ptr<void>& memory) {
  if (auto* const release = std::get_deleter<Release>(memory)) release->charge.release();
}

}  // namespace oarlock
