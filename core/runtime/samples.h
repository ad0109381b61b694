// Whether a batch is just so many samples, each of which could be run without the others.
#pragma once

#include <span>

#include "core/runtime/resolve.h"

namespace oarlock {

// Whether the graph, resolved for these inputs into `values` and `states`, computes each index of every output's first
// axis from the same index of the inputs alone. It errs towards no.
bool are_samples_independent(const Graph& graph, std::span<const Tensor> inputs, std::span<const Value> values,
                             std::span<const NodeState> states, Evaluator evaluate);

// Some of a tensor's samples, sharing its elements.
Tensor samples_of(const Tensor& tensor, int64_t first, int64_t count);

}  // namespace oarlock
