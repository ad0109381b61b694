#pragma once

#include "core/backends/cuda/program.h"
#include "core/backends/cuda/tensor_pool.h"
#include "core/runtime/plan_cache.h"

namespace oarlock::cuda {

class CudaExecutor : public Executor {
 public:
  explicit CudaExecutor(const CudaProgram& program);
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options) override;

 private:
  // A plan's steps with addresses filled in. They are launched one by one the first time, and as graphs after that,
  // so shapes and addresses that never come back never pay for a graph.
  struct Binding {
    std::vector<std::byte*> key;  // The inputs, then the outputs; null for those in the arena.
    std::vector<Step> steps;
    std::vector<std::shared_ptr<ModuleGraph>> graphs;  // For each action; empty in the first run.
  };

  struct LoadedPlan {
    Plan plan;
    std::vector<std::byte*> weights;
    std::shared_ptr<std::byte> tables;
    std::vector<Binding> bindings;  // The most recent first.
    uint64_t arena_number = 0;      // Of the arena that the bindings point into.
  };

  // What the parts of one run share.
  struct Run {
    std::span<const Tensor> inputs;
    std::span<Tensor> outputs;
    const RunOptions& options;
    void* stream;
    LoadedPlan& loaded;
    std::vector<Tensor> host_values = {};  // By ValueId; empty until the host has something to do.
  };

  std::unique_ptr<LoadedPlan> load_plan(std::span<const Tensor> inputs, void* stream);
  void provide_arena(LoadedPlan& loaded);
  void prepare_output(const Run& run, size_t index, DType dtype, const Shape& shape);
  std::byte* address_of(const LoadedPlan& loaded, size_t buffer);
  Binding& bind(Run& run);
  void check_pointers(const Run& run) const;
  void perform(Run& run, Binding& binding, size_t index);
  void run_on_host(Run& run, size_t node);
  Tensor host_value(Run& run, ValueId value);
  void deliver_outputs(Run& run);
  void check_fault();

  const CudaProgram& program_;
  const Device& device_;
  std::shared_ptr<void> stream_;
  std::shared_ptr<void> last_run_;  // An event, for runs that were not waited for.
  bool unfinished_ = false;
  void* last_stream_ = nullptr;
  std::shared_ptr<std::byte> arena_;
  size_t arena_bytes_ = 0;
  uint64_t arena_number_ = 0;
  std::shared_ptr<std::byte> fault_;  // In pinned memory, so that reading it needs no copy.
  std::shared_ptr<TensorPool> pool_;
  std::shared_ptr<ModuleLibraries> libraries_;
  PlanCache<LoadedPlan> plans_;
  std::vector<std::byte*> key_;
  std::vector<std::unique_ptr<Executor>> host_executors_;
};

}  // namespace oarlock::cuda
