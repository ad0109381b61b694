// Measurements for `check`.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/inputs.h"
#include "cli/timing.h"

namespace oarlock::cli {

// An error is the largest difference from fp32 over the output's largest value. It is infinite if the shapes differ.
struct OutputError {
  std::string name;
  double error;
};

// The worst error of any output when only these consecutive layers have the reduced precision.
struct LayerError {
  std::vector<std::string> names;
  double error;
};

// A model in a reduced precision beside the same model in fp32, on one set of inputs.
class PrecisionTrial {
 public:
  PrecisionTrial(const ModelOptions& options, const InputOptions& inputs);

  const Model& model() const { return reduced_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }

  // The seconds of a run in fp32, and in the reduced precision.
  std::pair<double, double> time(const Duration& duration) const;
  std::vector<OutputError> errors() const { return errors_of(reduced_); }
  // Every reduced layer once, the worst first. A trial loads the model, so with too few of them the layers that
  // matter least are left in groups.
  std::vector<LayerError> blame_layers(size_t trials) const;

 private:
  std::vector<NamedTensor> outputs_of(const Model& model) const;
  std::vector<OutputError> errors_of(const Model& model) const;
  std::vector<std::string> reduced_layers() const;

  ModelOptions options_;
  Model reduced_;
  Model exact_;
  std::vector<Tensor> inputs_;
  std::vector<NamedTensor> expected_;
};

}  // namespace oarlock::cli
