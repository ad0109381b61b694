// The whole pipeline: import, optimise, and compile for a device.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/import/import.h"
#include "core/runtime/model.h"

namespace oarlock {

struct LoadOptions {
  int threads = 0;  // The most that one run uses; 0 means the cores that this process may use.
  // "cpu", "cuda", "cuda:N", or "reference", which runs the graph as imported in plain loops.
  std::string device = "cpu";
  std::string precision = "fp32";
  std::vector<std::string> outputs = {};  // See ImportOptions.
  std::vector<std::string> inputs = {};
  std::vector<std::string> fp32_layers = {};  // Nodes, by name, that a CPU precision does not apply to.
  Limits limits = {};
  StopConditions stop = {};
};

std::shared_ptr<const Model> load_model(const ModelFiles& files, const LoadOptions& options);

// The same for a graph that is already in memory. `options.outputs` and `options.inputs` are not read.
std::shared_ptr<const Model> compile_model(Graph graph, const LoadOptions& options, std::string format = "graph");

// The pipeline's parts, for core/inspect.

// Comes before a file is read, so that a mistyped option fails at once.
void check_options(const LoadOptions& options);
ImportedModel load_graph(const ModelFiles& files, const LoadOptions& options);
void optimize_for(std::string_view device, Graph& graph);
// The floating-point constants that nodes read, a shared one once.
int64_t count_parameters(const Graph& graph);
// Those of `names` that no node has.
std::set<std::string> names_missing_from(const Graph& graph, const std::vector<std::string>& names);
// What the CPU back end uses here, with its extensions, such as "avx512 vnni".
std::string instruction_set();

}  // namespace oarlock
