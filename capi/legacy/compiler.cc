#include "capi/legacy/compiler.h"

#if OARLOCK_WITH_LEGACY

#include "capi/boundary.h"
#include "core/backends/reference/reference.h"
#include "core/base/float_mode.h"

namespace oarlock::capi::legacy {

ParameterStore::ParameterStore(std::shared_ptr<const Topology> topology)
    : topology_(std::move(topology)),
      current_(std::make_shared<const Version>(Version{0, Parameters(topology_->parameter_count())})) {}

std::shared_ptr<const ParameterStore::Version> ParameterStore::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

void ParameterStore::replace(Parameters values) {
  const std::scoped_lock lock(mutex_);
  current_ = std::make_shared<const Version>(Version{current_->number + 1, std::move(values)});
}

Compiler::Compiler(std::shared_ptr<const Topology> topology, const Flags& flags)
    : topology_(std::move(topology)), flags_(flags), usual_forms_(usual_forms(*topology_)) {
  check_layers(*topology_, topology_->outputs());
}

std::shared_ptr<const Compiled> Compiler::compile(const ParameterStore::Version& parameters,
                                                  std::span<const InputForm> forms,
                                                  std::span<const std::string> outputs) {
  // Threads that start together wait for one compilation, instead of each making its own.
  const std::scoped_lock lock(mutex_);
  std::erase_if(compiled_, [](const auto& entry) { return entry.expired(); });
  for (const auto& entry : compiled_) {
    std::shared_ptr<const Compiled> found = entry.lock();
    if (found && found->suits(parameters.number, forms) && std::ranges::equal(found->outputs, outputs)) return found;
  }

  const Topology::Names needed = check_layers(*topology_, outputs);
  for (size_t slot = 0; slot < forms.size(); ++slot) {
    const std::string& name = oarlock::legacy::name_of(*topology_->inputs()[slot]);
    if (forms[slot].kind == InputForm::Kind::kAbsent && needed.contains(name)) {
      throw NullArgument(concat("the slot for input ", quote(name), " holds no matrix and no ids"));
    }
  }
  const auto made = std::make_shared<Compiled>(
      Compiled{parameters.number, {forms.begin(), forms.end()}, {outputs.begin(), outputs.end()}});
  const LimitScope scope(flags_.limits, topology_->serialize().size());
  const DefaultFloatMode float_mode;
  Graph graph = make_graph({*topology_, parameters.values, forms, outputs, reference::evaluate, flags_.beam_size,
                            static_cast<uint32_t>(flags_.seed)},
                           made->bindings);
  made->model = compile_model(std::move(graph), flags_.load_options());
  compiled_.push_back(made);
  return made;
}

}  // namespace oarlock::capi::legacy

#endif
