// What a run does for one set of input shapes. A plan holds no addresses, so making one needs no device.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/backends/cuda/module_api.h"
#include "core/base/function_ref.h"
#include "core/graph/graph.h"

namespace oarlock::cuda {

// A constant of the model as the device wants it: its bytes, or what one step makes of them.
struct Weight {
  ValueId value;
  std::optional<Step> preparation;
};

struct Buffer {
  enum Kind : uint8_t {
    kTemporary,
    kInput,   // The caller's device memory, or else a place in the arena.
    kOutput,  // Likewise.
    kWeight,
    kTable,  // Constants of this plan.
    kFault,  // Where Gather reports a bad index.
  };

  Kind kind = kTemporary;
  size_t bytes = 0;
  size_t index = 0;   // Of the input, output or weight.
  size_t offset = 0;  // In the arena or the tables.
};

constexpr size_t kNoBuffer = SIZE_MAX;

struct Place {
  size_t buffer = kNoBuffer;
  size_t offset = 0;  // In bytes.
};

struct PlannedStep {
  Step step;
  std::array<Place, kWorkspace + 1> places;
  size_t node;
  std::string_view label;  // Empty for the node's own name.
};

struct Action {
  enum Kind : uint8_t {
    kLaunch,    // Steps [first, first + count): all kernels, or all calls of libraries.
    kDownload,  // Value `first`, from `buffer`.
    kUpload,    // Value `first`, to `buffer`.
    kHost,      // Node `first`.
  };

  Kind kind;
  size_t first;
  size_t count = 0;
  size_t buffer = kNoBuffer;
};

struct LibraryCall {
  std::shared_ptr<ModuleCall> call;  // Null if no library does the step.
  size_t workspace_bytes = 0;
};

using AskLibraries = FunctionRef<LibraryCall(const Request&)>;

struct Plan {
  std::vector<Value> values;
  std::vector<Buffer> buffers;
  std::vector<Weight> weights;
  std::vector<std::byte> tables;
  std::vector<PlannedStep> steps;
  std::vector<Action> actions;
  std::vector<LibraryCall> calls;
  // kNoBuffer for the inputs that no step reads, and the outputs that are made on the host.
  std::vector<size_t> input_buffers, output_buffers;
  size_t arena_bytes = 0;
};

// The back end's own rewrites of an optimised graph.
void prepare(Graph& graph, Evaluator evaluate);

// Whether the module can run the node, as far as `values` tell. Shapes that depend on data never run there.
bool has_kernel(const Node& node, std::span<const Value> values);

// Reads only the types and shapes of `inputs`.
Plan make_plan(const Graph& graph, std::span<const Tensor> inputs, Math math, Evaluator evaluate, AskLibraries ask);

}  // namespace oarlock::cuda
