#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "core/runtime/program.h"

namespace oarlock {

// A bounded free list. It has no lock, because a forked child would inherit one that another thread held.
class IdleExecutors {
 public:
  IdleExecutors() = default;
  IdleExecutors(const IdleExecutors&) = delete;
  IdleExecutors& operator=(const IdleExecutors&) = delete;
  ~IdleExecutors() { clear(); }

  // Null if there is none.
  std::unique_ptr<Executor> take() {
    // A model that is called by one thread at a time needs only this one.
    if (Executor* const found = front_.exchange(nullptr)) return std::unique_ptr<Executor>(found);
    // Claiming one first means that none is missed, so there are never more executors than concurrent runs.
    int unclaimed = unclaimed_.load(std::memory_order_relaxed);
    do {
      if (unclaimed == 0) return nullptr;
    } while (!unclaimed_.compare_exchange_weak(unclaimed, unclaimed - 1));
    for (size_t slot = 0;; slot = (slot + 1) % slots_.size()) {
      if (slots_[slot].load(std::memory_order_relaxed) == nullptr) continue;
      if (Executor* const found = slots_[slot].exchange(nullptr)) return std::unique_ptr<Executor>(found);
    }
  }

  // Destroys the executor if the list is full.
  void put(std::unique_ptr<Executor> executor) noexcept {
    Executor* const owned = executor.release();
    if (Executor* empty = nullptr; front_.compare_exchange_strong(empty, owned)) return;
    for (std::atomic<Executor*>& slot : slots_) {
      Executor* empty = nullptr;
      if (slot.load(std::memory_order_relaxed) != nullptr || !slot.compare_exchange_strong(empty, owned)) continue;
      ++unclaimed_;
      return;
    }
    delete owned;
  }

  void clear() {
    for (int left = unclaimed_ + 1; left > 0; --left) take();
  }

 private:
  // More concurrent callers than this still run; their scratch memory is just not kept.
  static constexpr size_t kCapacity = 64;

  std::atomic<Executor*> front_ = nullptr;
  std::atomic<int> unclaimed_ = 0;  // Of the slots.
  std::array<std::atomic<Executor*>, kCapacity - 1> slots_{};
};

}  // namespace oarlock
