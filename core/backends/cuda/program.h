#pragma once

#include <map>
#include <mutex>

#include "core/backends/cuda/cuda.h"
#include "core/backends/cuda/device.h"
#include "core/backends/cuda/plan.h"

namespace oarlock::cuda {

class CudaProgram : public Program {
 public:
  CudaProgram(Graph graph, const Device& device, Math math, HostCompiler compile_on_host, int threads);

  std::unique_ptr<Executor> create_executor() const override;
  std::vector<StepReport> steps() const override;
  bool accepts(Memory /*memory*/) const override { return true; }

  const Graph& graph() const { return graph_; }
  const Device& device() const { return device_; }
  Math math() const { return math_; }

  // These two are made when a plan first needs them, and kept for all executors.
  std::byte* weight(const Weight& weight, size_t bytes, void* stream) const;
  // The node alone, for the host. It takes those of the node's inputs that are not constants of the model.
  const Program& host_program(size_t node) const;

 private:
  Graph graph_;
  Device device_;
  Math math_;
  HostCompiler compile_on_host_;
  int threads_;
  mutable std::mutex mutex_;
  mutable std::map<std::vector<int64_t>, std::shared_ptr<std::byte>> weights_;
  mutable std::vector<std::unique_ptr<Program>> host_programs_;
};

}  // namespace oarlock::cuda
