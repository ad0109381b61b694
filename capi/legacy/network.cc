#include "capi/legacy/network.h"

#include <algorithm>
#include <utility>

namespace oarlock::capi::legacy {
namespace {

[[noreturn]] void fail_as_fixed() {
  fail(ErrorCode::kUnsupported, "only the parameters of a legacy Paddle model can be changed");
}

}  // namespace

Network::Network(size_t inputs, std::vector<std::string> outputs)
    : input_count_(inputs), output_names_(std::move(outputs)), outputs_(output_names_.size()) {}

const std::vector<Slot>& Network::forward(std::span<const Slot> slots) {
  if (slots.size() != input_count_) {
    fail(ErrorCode::kInvalidArgument, "inArgs needs a slot for each of the model's inputs: ", input_count_, ", not ",
         slots.size());
  }
  has_run_ = false;
  run(slots, outputs_);
  has_run_ = true;
  return outputs_;
}

const Slot& Network::layer_output(const std::string& name) {
  if (!has_run_) {
    fail(ErrorCode::kInvalidArgument, "there has been no successful forward to take ", quote(name), " from");
  }
  const auto output = std::ranges::find(output_names_, name);
  return output == output_names_.end() ? run_up_to(name)
                                       : outputs_[static_cast<size_t>(output - output_names_.begin())];
}

void Network::load_parameters(const std::string& /*folder*/) { fail_as_fixed(); }
void Network::randomize_parameters() { fail_as_fixed(); }

Runner::Runner(std::shared_ptr<const Model> model)
    : session_(std::move(model)),
      shapes_(session_.model().info().inputs.size()),
      outputs_(session_.model().info().outputs.size()) {}

// The same input shapes nearly always give the same output shapes, and then the last outputs are written again.
// A detector is the exception, and shows it by refusing them once.
std::span<const Tensor> Runner::run(std::span<const Tensor> inputs) {
  const bool reuses_outputs =
      has_outputs_ && !shapes_depend_on_data_ && std::ranges::equal(inputs, shapes_, {}, &Tensor::shape);
  if (reuses_outputs) {
    try {
      session_.run(inputs, outputs_);
      return outputs_;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidArgument) throw;
    }
  }
  has_outputs_ = false;
  std::ranges::fill(outputs_, Tensor());
  session_.run(inputs, outputs_);
  std::ranges::transform(inputs, shapes_.begin(), &Tensor::shape);
  has_outputs_ = true;
  if (reuses_outputs) shapes_depend_on_data_ = true;
  return outputs_;
}

}  // namespace oarlock::capi::legacy
