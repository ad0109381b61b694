// The one branch and the one loop. The runtime runs them itself, whatever the back end.
#pragma once

#include <cstddef>

#include "core/graph/op.h"

namespace oarlock::op {

// Inputs: a condition (one bool), then captured values.
// Subgraphs: then, else. Each takes the captured values and gives the node's outputs.
struct If {
  static constexpr std::string_view kName = "If";
  void infer(Inference& inference) const;
};

// Inputs: a trip count (one int64, optional), a condition (one bool, optional), the carried values, then
// captured values.
// The body takes the iteration (int64 scalar), the condition (bool scalar), the carried and the captured values.
// It gives the next condition, the next carried values, then any number of per-iteration values.
// Outputs: the last carried values, then each per-iteration value stacked along a new first axis.
struct Loop {
  static constexpr std::string_view kName = "Loop";
  size_t carried = 0;
  bool joins = false;  // Whether per-iteration values are instead joined along their own first axis, which may vary.
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
