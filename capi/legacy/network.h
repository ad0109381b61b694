#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "capi/legacy/handles.h"
#include "core/backends/load.h"

namespace oarlock::capi::legacy {

// What the networks that share parameters have in common.
struct SharedModel {
  SharedModel(std::span<const std::byte> merged, LoadOptions load_options);
  // Compiles the model again, up to one inner tensor.
  std::shared_ptr<const Model> compile_up_to(const std::string& tensor) const;

  LoadOptions options;
  std::shared_ptr<const Model> model;
  // Any tensor may be asked for later, though the compiled model has fused it away.
  std::vector<std::byte> file;
};

// A legacy "gradient machine": a session, and the storage of its last inputs and outputs.
class Network {
 public:
  explicit Network(std::shared_ptr<const SharedModel> shared);

  const std::shared_ptr<const SharedModel>& shared() const { return shared_; }
  // The slots are this network's, and the next forward changes them.
  const std::vector<Slot>& forward(std::span<const Slot> slots);
  const Slot& layer_output(const std::string& name);
  void release_layer_outputs() { layers_.clear(); }

 private:
  struct Layer {
    std::shared_ptr<const Model> model;
    Slot slot = {};
  };

  void run(bool has_same_shapes);

  std::shared_ptr<const SharedModel> shared_;
  Session session_;
  // Copies, so that an output may be fed back and layer_output sees what the forward saw.
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Slot> output_slots_;
  std::map<std::string, Layer> layers_;
  bool has_run_ = false;
  bool shapes_depend_on_data_ = false;
};

}  // namespace oarlock::capi::legacy
