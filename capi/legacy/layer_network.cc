// The legacy calls on a legacy model.
#include "capi/legacy/network.h"

#if OARLOCK_WITH_LEGACY

#include <list>
#include <map>

#include "capi/legacy/compiler.h"
#include "capi/legacy/layer_slots.h"

namespace oarlock::capi::legacy {
namespace {

// A program may switch between a few forms of input, such as dense and sparse, without compiling again.
constexpr size_t kKeptForms = 4;

class LayerNetwork final : public Network {
 public:
  LayerNetwork(std::shared_ptr<Compiler> compiler, std::shared_ptr<ParameterStore> store)
      : Network(compiler->topology().slot_count(), compiler->topology().outputs()),
        compiler_(std::move(compiler)),
        store_(std::move(store)),
        forms_(compiler_->topology().slot_count()),
        inputs_(forms_.size()) {}

  void release_layer_outputs() override { layers_.clear(); }

  std::unique_ptr<Network> share(const std::optional<Blob>& config) const override {
    const auto topology = config ? std::make_shared<const Topology>(oarlock::legacy::config_of(*config)) : nullptr;
    if (!topology || topology->serialize() == compiler_->topology().serialize()) {
      return std::make_unique<LayerNetwork>(compiler_, store_);
    }
    if (topology->parameter_count() > store_->topology().parameter_count()) {
      fail(ErrorCode::kInvalidModel, "the config has ", topology->parameter_count(),
           " parameters, but origin has only ", store_->topology().parameter_count());
    }
    return std::make_unique<LayerNetwork>(std::make_shared<Compiler>(topology, compiler_->flags()), store_);
  }

  void load_parameters(const std::string& folder) override {
    const LimitScope scope(compiler_->flags().limits, 0);
    store_->replace(
        read_parameters(store_->topology(), ModelFiles::in_folder(folder), compiler_->flags().missing, seed()));
  }

  void randomize_parameters() override {
    const LimitScope scope(compiler_->flags().limits, 0);
    store_->replace(random_parameters(store_->topology(), seed()));
  }

 private:
  // A compiled model, with what this network needs to run it.
  struct Plan {
    explicit Plan(std::shared_ptr<const Compiled> model)
        : compiled(std::move(model)),
          runner(compiled->model),
          inputs(compiled->bindings.inputs.size()),
          outputs(compiled->outputs.size()) {}

    std::shared_ptr<const Compiled> compiled;
    Runner runner;
    std::vector<Tensor> inputs;
    std::vector<Parts> outputs;
  };

  struct InnerLayer {
    std::optional<Plan> plan;
    Slot slot;
  };

  uint32_t seed() const { return static_cast<uint32_t>(compiler_->flags().seed) + store_->current()->number; }
  bool suits(const Plan& plan) const { return plan.compiled->suits(parameters_->number, forms_); }

  void run(std::span<const Slot> inputs, std::span<Slot> outputs) override {
    const Topology& topology = compiler_->topology();
    for (size_t i = 0; i < inputs.size(); ++i) {
      forms_[i] = read_parts(inputs[i], *topology.inputs()[i], compiler_->usual_form(i), inputs_[i]);
    }
    parameters_ = store_->current();
    const auto found = std::ranges::find_if(plans_, [&](const Plan& plan) { return suits(plan); });
    if (found != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, found);
    } else {
      plans_.remove_if([&](const Plan& plan) { return plan.compiled->version != parameters_->number; });
      if (plans_.size() == kKeptForms) plans_.pop_back();
      plans_.emplace_front(compiler_->compile(*parameters_, forms_, topology.outputs()));
    }
    execute(plans_.front(), outputs);
  }

  const Slot& run_up_to(const std::string& name) override {
    if (const auto found = layers_.find(name); found == layers_.end() || !suits(*found->second.plan)) {
      std::shared_ptr<const Compiled> compiled = compiler_->compile(*parameters_, forms_, {&name, 1});
      layers_[name].plan = Plan(std::move(compiled));
    }
    InnerLayer& layer = layers_.at(name);
    execute(*layer.plan, {&layer.slot, 1});
    return layer.slot;
  }

  void execute(Plan& plan, std::span<Slot> slots) {
    const auto& [inputs, outputs] = plan.compiled->bindings;
    for (size_t i = 0; i < inputs.size(); ++i) plan.inputs[i] = inputs_[inputs[i].layer][inputs[i].part];
    const std::span<const Tensor> results = plan.runner.run(plan.inputs);
    for (size_t i = 0; i < outputs.size(); ++i) plan.outputs[outputs[i].layer][outputs[i].part] = results[i];
    for (size_t i = 0; i < slots.size(); ++i) write_parts(plan.outputs[i], plan.compiled->outputs[i], slots[i]);
  }

  std::shared_ptr<Compiler> compiler_;
  std::shared_ptr<ParameterStore> store_;
  // Of the last forward.
  std::shared_ptr<const ParameterStore::Version> parameters_;
  std::vector<InputForm> forms_;
  std::vector<Parts> inputs_;
  std::list<Plan> plans_;  // The latest first.
  std::map<std::string, InnerLayer> layers_;
};

std::unique_ptr<Network> make_network(const Blob& config, const Flags& flags, const Blob* merged) {
  const LimitScope scope(flags.limits, config.size());
  const auto topology = std::make_shared<const Topology>(config);
  const auto compiler = std::make_shared<Compiler>(topology, flags);
  const auto store = std::make_shared<ParameterStore>(topology);
  if (merged != nullptr) store->replace(read_parameters(*topology, ModelFiles::from_memory(*merged)));
  return std::make_unique<LayerNetwork>(compiler, store);
}

}  // namespace

std::unique_ptr<Network> create_layer_network(const Blob& config, const Flags& flags) {
  if (oarlock::legacy::is_merged(config)) {
    fail(ErrorCode::kInvalidModel,
         "the config is a merged model; use paddle_gradient_machine_create_for_inference_with_parameters");
  }
  return make_network(config, flags, nullptr);
}

std::unique_ptr<Network> open_layer_network(const Blob& merged, const Flags& flags) {
  if (oarlock::legacy::is_merged(merged)) return make_network(oarlock::legacy::config_of(merged), flags, &merged);
  if (oarlock::legacy::is_config(merged)) {
    fail(ErrorCode::kInvalidModel,
         "the merged model is only a config; use paddle_gradient_machine_create_for_inference");
  }
  return nullptr;
}

}  // namespace oarlock::capi::legacy

#else

namespace oarlock::capi::legacy {

std::unique_ptr<Network> create_layer_network(const Blob& /*config*/, const Flags& /*flags*/) {
  fail(ErrorCode::kUnsupported, "this build leaves out the importer for legacy Paddle models");
}

std::unique_ptr<Network> open_layer_network(const Blob& /*merged*/, const Flags& /*flags*/) { return nullptr; }

}  // namespace oarlock::capi::legacy

#endif
