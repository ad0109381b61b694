#include "capi/legacy/network.h"

#include <algorithm>
#include <utility>

#include "capi/legacy/slots.h"

namespace oarlock::capi::legacy {
namespace {

std::shared_ptr<const Model> load(std::span<const std::byte> merged, const LoadOptions& options) {
  return load_model(ModelFiles::from_memory(Blob::borrow(merged, "the merged model")), options);
}

}  // namespace

SharedModel::SharedModel(std::span<const std::byte> merged, LoadOptions load_options)
    : options(std::move(load_options)), model(load(merged, options)), file(merged.begin(), merged.end()) {}

std::shared_ptr<const Model> SharedModel::compile_up_to(const std::string& tensor) const {
  LoadOptions inner = options;
  inner.outputs = {tensor};
  return load(file, inner);
}

Network::Network(std::shared_ptr<const SharedModel> shared)
    : shared_(std::move(shared)),
      session_(shared_->model),
      inputs_(shared_->model->info().inputs.size()),
      outputs_(shared_->model->info().outputs.size()),
      output_slots_(outputs_.size()) {}

const std::vector<Slot>& Network::forward(std::span<const Slot> slots) {
  const ModelInfo& info = shared_->model->info();
  if (slots.size() != inputs_.size()) {
    fail(ErrorCode::kInvalidArgument, "inArgs needs a slot for each of the model's inputs: ", inputs_.size(), ", not ",
         slots.size());
  }
  bool has_same_shapes = std::exchange(has_run_, false);
  for (size_t i = 0; i < slots.size(); ++i) {
    if (read_slot(slots[i], info.inputs[i], inputs_[i])) has_same_shapes = false;
  }
  run(has_same_shapes);
  for (size_t i = 0; i < outputs_.size(); ++i) write_slot(outputs_[i], info.outputs[i], output_slots_[i]);
  has_run_ = true;
  return output_slots_;
}

// The same input shapes nearly always give the same output shapes, and then the last outputs are written again.
// A detector is the exception, and shows it by refusing them once.
void Network::run(bool has_same_shapes) {
  const bool reuses_outputs = has_same_shapes && !shapes_depend_on_data_;
  if (reuses_outputs) {
    try {
      session_.run(inputs_, outputs_);
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidArgument) throw;
    }
  }
  std::ranges::fill(outputs_, Tensor());
  session_.run(inputs_, outputs_);
  if (reuses_outputs) shapes_depend_on_data_ = true;
}

const Slot& Network::layer_output(const std::string& name) {
  if (!has_run_)
    fail(ErrorCode::kInvalidArgument, "there has been no successful forward to take ", quote(name), " from");
  const Model& whole = *shared_->model;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (whole.info().outputs[i].name == name) return output_slots_[i];
  }
  if (!layers_.contains(name)) layers_.emplace(name, Layer{shared_->compile_up_to(name)});
  Layer& layer = layers_.at(name);

  std::vector<Tensor> inputs;
  for (const TensorInfo& input : layer.model->info().inputs) inputs.push_back(inputs_[whole.input_index(input.name)]);
  Tensor output;
  layer.model->run(inputs, {&output, 1});
  write_slot(output, layer.model->info().outputs.front(), layer.slot);
  return layer.slot;
}

}  // namespace oarlock::capi::legacy
