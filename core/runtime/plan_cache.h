#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/graph/graph.h"

namespace oarlock {

// The plans for the input shapes that were seen most recently.
template <class Plan>
class PlanCache {
 public:
  explicit PlanCache(size_t capacity) : capacity_(capacity) {}

  // `make` returns a std::unique_ptr<Plan>, and is called if no plan is kept for these shapes.
  template <class Make>
  Plan& find(std::span<const Tensor> inputs, const Make& make) {
    auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
      return std::equal(inputs.begin(), inputs.end(), entry.inputs.begin(),
                        [](const Tensor& input, const TensorType& type) { return type.admits(input); });
    });
    if (found == entries_.end()) {
      // First, so that the new plan takes its memory while that is in the cache.
      if (entries_.size() == capacity_) entries_.pop_back();
      Entry entry{{}, make()};
      for (const Tensor& input : inputs) entry.inputs.push_back(TensorType::of(input));
      found = entries_.insert(entries_.end(), std::move(entry));
    }
    std::rotate(entries_.begin(), found, found + 1);
    return *entries_.front().plan;
  }

  void clear() { entries_.clear(); }

 private:
  struct Entry {
    std::vector<TensorType> inputs;
    std::unique_ptr<Plan> plan;
  };

  size_t capacity_;
  std::vector<Entry> entries_;  // The most recent first.
};

}  // namespace oarlock
