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
  bool prefers_nhwc = false;  // Where the shape does not tell. It follows from the model's format.
  paddle_fit fit = PADDLE_FIT_STRETCH;
  paddle_filter filter = PADDLE_FILTER_LINEAR;
};

enum class MissingInputs { kRefuse, kMakeUp };

// One input may be given many files, to be taken in turn: a folder of pictures or, if it is the model's only input,
// several files.
class Inputs {
 public:
  Inputs(const Model& model, InputOptions options, MissingInputs missing);

  // Empty unless an input has many.
  const std::vector<std::string>& files() const { return files_; }
  std::vector<Tensor> with(const std::string& file) const;
  // Fails if an input has many files.
  const std::vector<Tensor>& only() const;
  bool has_made_up() const { return has_made_up_; }

 private:
  Tensor read(size_t input, const std::string& file) const;

  InputOptions options_;
  std::vector<std::string> shapes_;  // The option for each input, or empty.
  std::vector<Port> ports_;          // With those shapes.
  std::vector<Tensor> tensors_;
  std::vector<std::string> files_;
  size_t varied_ = 0;  // The input that `files_` are for.
  bool has_made_up_ = false;
};

// Zeros in the shapes of the options, or else of the model with a batch of one. None if an axis is still free.
std::vector<Tensor> shaped_inputs(const Model& model, const InputOptions& options);

}  // namespace oarlock::cli
