#include "core/base/load_heap.h"

#include <utility>

// AddressSanitizer watches only the C library's blocks.
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "core/base/checked.h"
#include "core/base/memory.h"

namespace oarlock {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLeastBlock = size_t{16} << 10;
// Models smaller than this are not worth a huge page.
constexpr size_t kLeastTotal = size_t{1} << 20;
// Address space is reserved this much at a time; pages cost nothing until they are touched.
constexpr size_t kRegionBytes = sizeof(void*) == 8 ? size_t{64} << 20 : size_t{16} << 20;

thread_local LoadHeap* current_heap = nullptr;

struct Span {
  std::byte* start;
  size_t bytes;

  std::byte* end() const { return start + bytes; }
  bool holds(const std::byte* address) const {
    return std::less_equal<>()(start, address) && std::less<>()(address, end());
  }
};

size_t padding_to(const std::byte* address, size_t alignment) {
  return (0 - reinterpret_cast<uintptr_t>(address)) % alignment;
}

void discard(const Span& span) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skipped = std::min(span.bytes, padding_to(span.start, page));
  madvise(span.start + skipped, (span.bytes - skipped) / page * page, MADV_DONTNEED);
}

}  // namespace

class LoadHeap::Pages {
 public:
  Pages() = default;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() {
    for (const Span& region : regions_) munmap(region.start, region.bytes);
  }

  // The lowest gap that fits, which is the likeliest to have been touched already.
  std::byte* take(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    requested_ += std::min(bytes, kLeastTotal);
    if (requested_ < kLeastTotal) return nullptr;
    gaps_.reserve(++blocks_ + regions_.size() + 1);  // So that giving a block back cannot fail.
    auto gap = std::find_if(gaps_.begin(), gaps_.end(), [&](const Span& span) { return span.bytes >= bytes; });
    if (gap == gaps_.end()) {
      if (!add_region(bytes)) return nullptr;
      gap = gaps_.end() - 1;
    }
    std::byte* const block = gap->start;
    *gap = {block + bytes, gap->bytes - bytes};
    if (gap->bytes == 0) gaps_.erase(gap);
    return block;
  }

  void give_back(Span block) {
    const std::scoped_lock lock(mutex_);
    if (is_closed_) return discard(block);
    --blocks_;
    const auto region = region_of(block);
    auto next = std::find_if(gaps_.begin(), gaps_.end(), [&](const Span& gap) {
      return region->holds(gap.start) ? gap.start > block.start : region_of(gap) > region;
    });
    if (next != gaps_.end() && block.end() == next->start) {
      block.bytes += next->bytes;
      next = gaps_.erase(next);
    }
    if (next != gaps_.begin() && (next - 1)->end() == block.start) {
      (next - 1)->bytes += block.bytes;
    } else {
      gaps_.insert(next, block);
    }
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    // Without this the system would fill the gaps in again, to make huge pages of them.
    for (const Span& region : regions_) madvise(region.start, region.bytes, MADV_NOHUGEPAGE);
    for (const Span& gap : gaps_) discard(gap);
    // A region that is hardly used would otherwise hold its address space for the life of the model.
    for (const Span& gap : gaps_) {
      Span& region = *region_of(gap);
      if (gap.end() != region.start + padding_to(region.start, kHugePage) + region.bytes - 2 * kHugePage) continue;
      std::byte* const unused = gap.start + padding_to(gap.start, kHugePage);
      munmap(unused, static_cast<size_t>(region.end() - unused));
      region.bytes = static_cast<size_t>(unused - region.start);
    }
  }

 private:
  std::vector<Span>::iterator region_of(const Span& span) {
    return std::find_if(regions_.begin(), regions_.end(), [&](const Span& region) { return region.holds(span.start); });
  }

  bool add_region(size_t least) {
    regions_.reserve(regions_.size() + 1);
    const size_t bytes = std::max(round_up(least, kHugePage), kRegionBytes) + 2 * kHugePage;
    void* const mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return false;
    madvise(mapped, bytes, MADV_HUGEPAGE);
    auto* const start = static_cast<std::byte*>(mapped);
    regions_.push_back({start, bytes});
    // The unused end keeps gaps from merging across regions.
    gaps_.push_back({start + padding_to(start, kHugePage), bytes - 2 * kHugePage});
    return true;
  }

  std::mutex mutex_;
  std::vector<Span> regions_;
  std::vector<Span> gaps_;  // In the order of their regions, and by address within each.
  size_t blocks_ = 0;
  size_t requested_ = 0;
  bool is_closed_ = false;
};

LoadHeap::LoadHeap() : pages_(std::make_shared<Pages>()), outer_(std::exchange(current_heap, this)) {}

LoadHeap::~LoadHeap() {
  current_heap = outer_;
  pages_->close();
}

std::shared_ptr<std::byte> LoadHeap::try_allocate(size_t bytes) {
  if (bytes < kLeastBlock || bytes > PTRDIFF_MAX / 2 || current_heap == nullptr) return nullptr;
  bytes = round_up(bytes, kAlignment);
  std::byte* const block = current_heap->pages_->take(bytes);
  if (block == nullptr) return nullptr;
  return {block, [pages = current_heap->pages_, bytes](std::byte* start) { pages->give_back({start, bytes}); }};
}

void prefer_huge_pages(std::byte* block, size_t bytes) {
  if (bytes < 2 * kHugePage) return;
  const size_t skipped = padding_to(block, kHugePage);
  madvise(block + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void discard_pages(std::byte* block, size_t bytes) {
  if (bytes >= kLeastTotal) discard({block, bytes});
}

}  // namespace oarlock
#else
namespace oarlock {

LoadHeap::LoadHeap() : outer_(nullptr) {}
LoadHeap::~LoadHeap() { static_cast<void>(outer_); }
std::shared_ptr<std::byte> LoadHeap::try_allocate(size_t /*bytes*/) { return nullptr; }
void prefer_huge_pages(std::byte* /*block*/, size_t /*bytes*/) {}
void discard_pages(std::byte* /*block*/, size_t /*bytes*/) {}

}  // namespace oarlock
#endif
