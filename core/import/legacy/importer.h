// Models of PaddlePaddle before Fluid, as graphs.
#pragma once

#include "core/import/import.h"
#include "core/import/legacy/inputs.h"
#include "core/import/legacy/parameters.h"

namespace oarlock::legacy {

// A layer's result can be several tensors. Offsets are those of core/graph/sequences.h.
enum class Part : uint8_t { kValue, kIds, kProb, kOffsets0, kOffsets1, kSparseOffsets, kSparseColumns };
constexpr size_t kPartCount = 7;

// What one input or output of the graph is.
struct Binding {
  size_t layer;  // Among Topology::inputs(), or among the outputs asked for.
  Part part;
};

struct Bindings {
  std::vector<Binding> inputs;
  std::vector<Binding> outputs;
};

struct Request {
  const Topology& topology;
  const Parameters& parameters;
  std::span<const InputForm> forms;  // For the first of Topology::inputs(); the rest are absent.
  std::span<const std::string> outputs;
  Evaluator evaluate = nullptr;
  int64_t beam_size = 1;  // For a maxid layer that has none of its own.
  uint32_t seed = 1;      // For sampling_id layers.
};

// Returns the layers that the outputs need. One error names all of those that cannot run.
Topology::Names check_layers(const Topology& topology, std::span<const std::string> outputs);

// Only the inputs that the outputs need are inputs of the graph.
Graph make_graph(const Request& request, Bindings& bindings);

// Whether the blob is a merged model or a config.
bool is_model(const Blob& blob);
// With the usual form of each input.
Graph import_model(const ModelFiles& files, const ImportOptions& options);

}  // namespace oarlock::legacy
