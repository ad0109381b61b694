// The Program for back ends that compute in host memory.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/runtime/kernel.h"
#include "core/runtime/program.h"

namespace oarlock {

struct HostBackend {
  std::string name;
  int threads = 1;
  // Runs whatever has no kernel.
  Evaluator evaluate = nullptr;
  // The back end's own rewrites, applied to every graph and subgraph. Optional.
  void (*prepare)(Graph& graph) = nullptr;
  // Returns null for a node that it leaves to `evaluate`. Optional.
  std::function<std::unique_ptr<Kernel>(const Node& node, const Graph& graph)> make_kernel = nullptr;
};

class HostProgram : public Program {
 public:
  HostProgram(Graph graph, HostBackend backend);

  std::unique_ptr<Executor> create_executor() const override;
  std::vector<StepReport> steps() const override;

  const Graph& graph() const { return graph_; }
  const HostBackend& backend() const { return backend_; }
  size_t weight_bytes() const { return weight_bytes_; }
  ThreadPool* pool() const { return pool_.get(); }
  // Null if the node has none.
  const Kernel* kernel(size_t node) const { return nodes_[node].kernel.get(); }
  // What reports show for a node that is not left to the reference.
  std::string backend_of(size_t node) const;
  // The programs of the node's subgraphs.
  const std::vector<std::unique_ptr<HostProgram>>& bodies(size_t node) const { return nodes_[node].bodies; }

 private:
  struct CompiledNode {
    std::unique_ptr<Kernel> kernel;
    std::vector<std::unique_ptr<HostProgram>> bodies;
  };

  Graph graph_;
  HostBackend backend_;
  std::shared_ptr<ThreadPool> pool_;
  std::vector<CompiledNode> nodes_;
  size_t weight_bytes_ = 0;
};

}  // namespace oarlock
