#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "capi/legacy/flags.h"
#include "capi/legacy/handles.h"

namespace oarlock::capi::legacy {

// A legacy "gradient machine": a model for one thread, and the storage of its last inputs and outputs.
class Network {
 public:
  virtual ~Network() = default;

  // The slots are this network's, and the next forward changes them.
  const std::vector<Slot>& forward(std::span<const Slot> slots);
  const Slot& layer_output(const std::string& name);
  virtual void release_layer_outputs() = 0;

  virtual std::unique_ptr<Network> share(const std::optional<Blob>& config) const = 0;
  // Only a legacy model has parameters that can change.
  virtual void load_parameters(const std::string& folder);
  virtual void randomize_parameters();

 protected:
  Network(size_t inputs, std::vector<std::string> outputs);

 private:
  // It copies the inputs, so that an output may be fed back and run_up_to() sees what the forward saw.
  virtual void run(std::span<const Slot> inputs, std::span<Slot> outputs) = 0;
  virtual const Slot& run_up_to(const std::string& name) = 0;

  size_t input_count_;
  std::vector<std::string> output_names_;
  std::vector<Slot> outputs_;
  bool has_run_ = false;
};

// A session that writes each run's outputs over the last ones while it can.
class Runner {
 public:
  explicit Runner(std::shared_ptr<const Model> model);

  const Model& model() const { return session_.model(); }
  std::span<const Tensor> run(std::span<const Tensor> inputs);

 private:
  Session session_;
  std::vector<Shape> shapes_;
  std::vector<Tensor> outputs_;
  bool has_outputs_ = false;
  bool shapes_depend_on_data_ = false;
};

// For a legacy config, with no parameters yet.
std::unique_ptr<Network> create_layer_network(const Blob& config, const Flags& flags);
// For a legacy merged model; null if the blob is something else.
std::unique_ptr<Network> open_layer_network(const Blob& merged, const Flags& flags);
// For a model of any other format.
std::unique_ptr<Network> open_tensor_network(std::span<const std::byte> file, LoadOptions options);

}  // namespace oarlock::capi::legacy
