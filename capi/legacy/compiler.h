// The legacy calls let parameters change and leave the form of the inputs open until a forward, whereas a Model is
// immutable. These two classes, which any number of threads share, make the Model for each combination.
#pragma once

#include <memory>
#include <mutex>

#include "capi/legacy/flags.h"
#include "core/import/legacy/importer.h"

namespace oarlock::capi::legacy {

using oarlock::legacy::InputForm;
using oarlock::legacy::Parameters;
using oarlock::legacy::Topology;

class ParameterStore {
 public:
  // A change makes a new version, so a forward on another thread finishes with the old one.
  struct Version {
    uint32_t number = 0;
    Parameters values;
  };

  // The topology is the one whose names and distributions the parameters have.
  explicit ParameterStore(std::shared_ptr<const Topology> topology);

  const Topology& topology() const { return *topology_; }
  std::shared_ptr<const Version> current() const;
  void replace(Parameters values);

 private:
  std::shared_ptr<const Topology> topology_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Version> current_;
};

struct Compiled {
  uint32_t version = 0;
  std::vector<InputForm> forms;
  std::vector<std::string> outputs;
  std::shared_ptr<const Model> model = {};
  oarlock::legacy::Bindings bindings = {};

  bool suits(uint32_t parameters, std::span<const InputForm> given) const {
    return version == parameters && std::ranges::equal(forms, given);
  }
};

class Compiler {
 public:
  // Fails if the config's outputs need a layer that cannot run.
  Compiler(std::shared_ptr<const Topology> topology, const Flags& flags);

  const Topology& topology() const { return *topology_; }
  const Flags& flags() const { return flags_; }
  const InputForm& usual_form(size_t slot) const { return usual_forms_[slot]; }

  // A model that some network still holds is shared, with its packed weights.
  std::shared_ptr<const Compiled> compile(const ParameterStore::Version& parameters, std::span<const InputForm> forms,
                                          std::span<const std::string> outputs);

 private:
  std::shared_ptr<const Topology> topology_;
  Flags flags_;
  std::vector<InputForm> usual_forms_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<const Compiled>> compiled_;
};

}  // namespace oarlock::capi::legacy
