// Measurements for `check --precision`.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/timing.h"

namespace oarlock::cli {

// The worst error of any output when only these consecutive layers have the reduced precision.
struct LayerError {
  std::vector<std::string> names;
  double error;
};

// A model in a reduced precision beside the same model in fp32, on one set of inputs.
class PrecisionTrial {
 public:
  PrecisionTrial(const ModelOptions& options, const Model& reduced, std::vector<Tensor> inputs);

  // The seconds of a run in fp32, and in the reduced precision.
  std::pair<double, double> time(const Duration& duration) const;
  // Every reduced layer once, the worst first. A trial loads the model, so with too few of them the layers that
  // matter least are left in groups.
  std::vector<LayerError> blame_layers(size_t trials) const;

 private:
  std::vector<std::string> reduced_layers() const;

  ModelOptions options_;
  const Model& reduced_;
  Model exact_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> expected_;
};

}  // namespace oarlock::cli
