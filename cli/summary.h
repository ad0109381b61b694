// What `run` shows of an output.
#pragma once

#include <string>
#include <vector>

#include "cli/engine.h"

namespace oarlock::cli {

struct Statistics {
  double min;
  double max;
  double mean;
};

// All three are NaN if an element is, or if there is none.
Statistics statistics_of(const Tensor& tensor);

struct RankedClass {
  size_t index;
  double score;
};

// For each sample, the best `count` classes. Nothing unless the tensor is floats of shape [classes] or
// [samples, classes], with any number of axes of size 1 after that.
std::vector<std::vector<RankedClass>> top_classes(const Tensor& tensor, size_t count);

// One label on each line.
std::vector<std::string> read_labels(const std::string& path);

}  // namespace oarlock::cli
