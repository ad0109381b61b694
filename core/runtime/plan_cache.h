#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/graph/graph.h"

namespace oarlock {

// The plans for the input shapes that were seen most recently.
//
// Shapes that came only once lose their plans early. Where every input has a new shape, keeping them all would
// scatter memory over the C library's heaps for each calling thread, and make each new plan in cold memory.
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
  // Enough for a batch, its parts and its remainder.
  static constexpr size_t kUnrepeatedPlans = 3;

  struct Entry {
    std::vector<TensorType> inputs;
    std::unique_ptr<Plan> plan;
    bool is_repeated = false;
  };

  void make_room() {
    if (entries_.size() == capacity_) entries_.pop_back();
    size_t unrepeated = 0;
    for (Entry& entry : entries_) {
      if (!entry.is_repeated && ++unrepeated >= kUnrepeatedPlans) entry.plan.reset();
    }
  }

  size_t capacity_;
  std::vector<Entry> entries_;  // The most recent first.
};

}  // namespace oarlock
