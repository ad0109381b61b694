#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/runtime/host_plan.h"
#include "core/runtime/plan_cache.h"

namespace oarlock {

class HostExecutor : public Executor {
 public:
  explicit HostExecutor(const HostProgram& program);

  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options) override;

 private:
  // A subgraph's outputs stay inside the run, so they may share elements with its inputs and constants.
  enum class Outputs : uint8_t { kUnshared, kMayShare };

  HostPlan& plan_for(std::span<const Tensor> inputs);
  void provide_output(const HostPlan& plan, size_t index, Tensor& output) const;
  // `given_up`, unless it is empty, is `inputs` again, of a caller that has no further use for them.
  void execute(HostPlan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options,
               Outputs mode, std::span<Tensor> given_up = {});
  void run_instruction(HostPlan& plan, const Instruction& instruction, std::span<Tensor> outputs,
                       const Workers& workers);
  void run_eager(HostPlan& plan, const Instruction& instruction, const Workers& workers);
  bool try_dynamic_step(HostPlan& plan, size_t node_index, const Workers& workers);
  std::vector<Tensor> run_subgraph(size_t node_index, size_t body, std::span<Tensor> inputs);
  void deliver_outputs(HostPlan& plan, std::span<Tensor> outputs, Outputs mode) const;

  // Memory that only grows.
  class Buffer {
   public:
    Buffer() = default;
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { release(); }

    std::byte* reserve(size_t bytes);
    std::byte* get() const { return memory_.get(); }

   private:
    void release();

    std::shared_ptr<std::byte> memory_;
    size_t bytes_ = 0;
  };

  const HostProgram& program_;
  PlanCache<HostPlan> plans_;
  Buffer arena_;
  Buffer dynamic_scratch_;
  std::vector<Tensor> part_inputs_;  // Kept so that running a batch in parts allocates nothing.
  std::vector<Tensor> part_outputs_;
  std::map<const HostProgram*, std::unique_ptr<HostExecutor>> subgraphs_;
};

}  // namespace oarlock
