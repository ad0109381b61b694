// The legacy calls on a model of a newer format, in which a slot is one tensor.
#include <map>

#include "capi/legacy/network.h"
#include "capi/legacy/slots.h"

namespace oarlock::capi::legacy {
namespace {

std::shared_ptr<const Model> load(std::span<const std::byte> file, const LoadOptions& options) {
  return load_model(ModelFiles::from_memory(Blob::borrow(file, "the merged model")), options);
}

// What the networks that share parameters have in common.
struct SharedModel {
  LoadOptions options;
  std::shared_ptr<const Model> model;
  // Any tensor may be asked for later, though the compiled model has fused it away.
  Tensor file;
};

std::vector<std::string> output_names(const Model& model) {
  std::vector<std::string> names;
  for (const TensorInfo& output : model.info().outputs) names.push_back(output.name);
  return names;
}

class TensorNetwork final : public Network {
 public:
  explicit TensorNetwork(std::shared_ptr<const SharedModel> shared)
      : Network(shared->model->info().inputs.size(), output_names(*shared->model)),
        shared_(std::move(shared)),
        runner_(shared_->model),
        inputs_(shared_->model->info().inputs.size()) {}

  void release_layer_outputs() override { layers_.clear(); }

  std::unique_ptr<Network> share(const std::optional<Blob>& /*config*/) const override {
    return std::make_unique<TensorNetwork>(shared_);
  }

 private:
  struct Layer {
    std::shared_ptr<const Model> model;
    Slot slot = {};
  };

  void run(std::span<const Slot> inputs, std::span<Slot> outputs) override {
    const ModelInfo& info = shared_->model->info();
    for (size_t i = 0; i < inputs.size(); ++i) read_slot(inputs[i], info.inputs[i], inputs_[i]);
    const std::span<const Tensor> results = runner_.run(inputs_);
    for (size_t i = 0; i < outputs.size(); ++i) write_slot(results[i], info.outputs[i], outputs[i]);
  }

  const Slot& run_up_to(const std::string& name) override {
    if (!layers_.contains(name)) {
      LoadOptions options = shared_->options;
      options.outputs = {name};
      layers_.emplace(name, Layer{load(shared_->file.values<std::byte>(), options)});
    }
    Layer& layer = layers_.at(name);
    std::vector<Tensor> inputs;
    for (const TensorInfo& input : layer.model->info().inputs) {
      inputs.push_back(inputs_[shared_->model->input_index(input.name)]);
    }
    Tensor output;
    layer.model->run(inputs, {&output, 1});
    write_slot(output, layer.model->info().outputs.front(), layer.slot);
    return layer.slot;
  }

  std::shared_ptr<const SharedModel> shared_;
  Runner runner_;
  std::vector<Tensor> inputs_;
  std::map<std::string, Layer> layers_;
};

}  // namespace

std::unique_ptr<Network> open_tensor_network(std::span<const std::byte> file, LoadOptions options) {
  std::shared_ptr<const Model> model = load(file, options);
  return std::make_unique<TensorNetwork>(std::make_shared<const SharedModel>(
      SharedModel{std::move(options), std::move(model), Tensor::from_bytes(DType::kUInt8, {std::ssize(file)}, file)}));
}

}  // namespace oarlock::capi::legacy
