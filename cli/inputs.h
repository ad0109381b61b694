// From the command line's files and shapes to a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "cli/engine.h"

namespace oarlock::cli {

struct InputOptions {
  std::vector<std::string> files;   // Each is [NAME=]PATH.
  std::vector<std::string> shapes;  // Each is [NAME=]AXIS,AXIS...
  // For pictures.
  std::vector<float> mean;
  std::vector<float> deviation;
  bool is_bgr = false;
  paddle_fit fit = PADDLE_FIT_STRETCH;
  paddle_filter filter = PADDLE_FILTER_LINEAR;
};

enum class MissingInputs { kRefuse, kMakeUp };

std::vector<Tensor> read_inputs(const Model& model, const InputOptions& options, MissingInputs missing);

}  // namespace oarlock::cli
