// How results differ from those of the reference back end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/engine.h"

namespace oarlock::cli {

// An error is the largest difference in a tensor over that tensor's largest value. It is infinite if the shapes differ,
// or the places that hold no finite number.
double worst_error(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected);

struct OutputError {
  std::string name;
  double error;
};

// The errors are the worst among the tensors that later nodes read.
struct Difference {
  size_t node;
  double error;
  double error_before;
};

struct Comparison {
  std::vector<OutputError> outputs;
  std::optional<Difference> first;  // The node that takes the error past the tolerance.
};

// `whole` is all the graph's nodes, compiled.
Comparison compare_with_reference(const Graph& graph, size_t node_count, const Model& whole,
                                  const std::vector<Tensor>& inputs, double tolerance);

}  // namespace oarlock::cli
