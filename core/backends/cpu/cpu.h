// The CPU back end: SIMD kernels for float32 and narrower products, and the reference back end for everything else.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/backends/cpu/precision.h"
#include "core/graph/graph.h"
#include "core/runtime/kernel.h"
#include "core/runtime/program.h"

namespace oarlock::cpu {

// Runs the portable passes, with the recognition of quantised tensors among them.
void optimize(Graph& graph);

struct Options {
  int threads = 1;
  Precision precision = Precision::kFloat32;
  std::vector<std::string> fp32_layers = {};  // The names of nodes that `precision` does not apply to.
  // Another back end's kernel for a node, which is taken unless it is null. Optional.
  std::unique_ptr<Kernel> (*first_choice)(const Node& node, const Graph& graph, Precision precision) = nullptr;
};

std::unique_ptr<Program> compile(Graph graph, const Options& options);

}  // namespace oarlock::cpu
