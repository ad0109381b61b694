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
  // Of the shapes that came only once, the last `most_unrepeated` keep their plans.
  PlanCache(size_t capacity, size_t most_unrepeated) : capacity_(capacity), most_unrepeated_(most_unrepeated) {}

  // `make` returns a std::unique_ptr<Plan>, and is called if no plan is kept for these shapes.
  template <class Make>
  Plan& find(std::span<const Tensor> inputs, const Make& make) {
    auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
      return std::equal(inputs.begin(), inputs.end(), entry.inputs.begin(),
                        [](const Tensor& input, const TensorType& type) { return type.admits(input); });
    });
    if (found == entries_.end()) {
      make_room();
      Entry entry{{}, make()};
      for (const Tensor& input : inputs) entry.inputs.push_back(TensorType::of(input));
      found = entries_.insert(entries_.end(), std::move(entry));
    } else {
      if (!found->plan) found->plan = make();
      found->is_repeated = true;
    }
    std::rotate(entries_.begin(), found, found + 1);
    return *entries_.front().plan;
  }

 private:
  struct Entry {
    std::vector<TensorType> inputs;
    std::unique_ptr<Plan> plan;
    bool is_repeated = false;
  };

  void make_room() {
    if (entries_.size() == capacity_) entries_.pop_back();
    size_t unrepeated = 0;
    for (Entry& entry : entries_) {
      if (!entry.is_repeated && ++unrepeated >= most_unrepeated_) entry.plan.reset();
    }
  }

  size_t capacity_;
  size_t most_unrepeated_;
  std::vector<Entry> entries_;  // The most recent first.
};

}  // namespace oarlock
