#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <vector>

namespace oarlock {

// A list that allocates nothing while it has up to kInline items. A plan has several for each step, and allocating
// those was a third of the time that planning took.
template <class T, size_t kInline>
class SmallVector {
 public:
  SmallVector() = default;
  SmallVector(std::initializer_list<T> items) { append({items.begin(), items.size()}); }

  size_t size() const { return spilled_.empty() ? count_ : spilled_.size(); }
  bool empty() const { return size() == 0; }
  T* begin() { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  const T* begin() const { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  T* end() { return begin() + size(); }
  const T* end() const { return begin() + size(); }
  T& operator[](size_t index) { return begin()[index]; }
  const T& operator[](size_t index) const { return begin()[index]; }
  const T& back() const { return end()[-1]; }

  void push_back(const T& item) {
    if (spilled_.empty() && count_ < kInline) {
      inline_[count_++] = item;
      return;
    }
    if (spilled_.empty()) spilled_.assign(inline_.begin(), inline_.end());
    spilled_.push_back(item);
  }
  void append(std::span<const T> items) {
    for (const T& item : items) push_back(item);
  }

 private:
  std::array<T, kInline> inline_{};
  size_t count_ = 0;
  std::vector<T> spilled_;  // All the items, once there are more.
};

}  // namespace oarlock
