#pragma once

#include <cstddef>
#include <memory>

namespace oarlock {

// Most of a load's time would go to page faults: each weight is read, folded and packed into memory that the C
// library maps afresh and hands back at once. While a LoadHeap lives, its thread's large allocations instead reuse
// each other's pages, which are huge ones where the system offers them. It does nothing outside Linux.
class LoadHeap {
 public:
  LoadHeap();
  // Gives every unused page back. Blocks that are still in use give theirs back when they are freed.
  ~LoadHeap();
  LoadHeap(const LoadHeap&) = delete;
  LoadHeap& operator=(const LoadHeap&) = delete;

  // Null if this thread has no heap, or the heap leaves this block to the C library.
  static std::shared_ptr<std::byte> try_allocate(size_t bytes);

 private:
  class Pages;
  std::shared_ptr<Pages> pages_;
  LoadHeap* outer_;
};

// Asks for huge pages within a large block that came from elsewhere.
void prefer_huge_pages(std::byte* block, size_t bytes);

// Gives back the pages of a large block that is about to be freed. The C library might keep them for good.
void discard_pages(std::byte* block, size_t bytes);

}  // namespace oarlock
