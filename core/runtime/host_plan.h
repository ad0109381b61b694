// A HostProgram fitted to one set of input shapes: a flat list of instructions over one arena.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/base/small_vector.h"
#include "core/runtime/host_program.h"

namespace oarlock {

// Where a step's output goes.
struct Destination {
  enum class Kind : uint8_t {
    kArena,   // `position` is its offset.
    kOutput,  // `position` is the index of the graph output whose elements these are.
    kTensor,  // A new tensor, because an eager instruction reads it and may keep it.
  };
  ValueId value;
  Kind kind;
  size_t position;
};

struct Instruction {
  enum class Kind : uint8_t {
    kStep,   // Runs `step`.
    kView,   // The output is input 0 under another shape.
    kEager,  // Works on tensors and makes its own outputs: a dynamic node, or one without a step.
  };
  Kind kind = Kind::kEager;
  SmallVector<size_t, 1> nodes;  // One, unless the step has absorbed others; its own is the last.
  SmallVector<ValueId, 4> inputs;
  std::unique_ptr<Step> step;
  SmallVector<Destination, 1> destinations;
  size_t scratch_offset = 0;
  std::vector<ValueId> released;  // Tensors that nothing reads afterwards.
  bool is_dynamic = false;
};

struct HostPlan {
  // Resolved for these shapes. During a run, a value for which `is_tensor` holds has its tensor in `constant`.
  std::vector<Value> values;
  std::vector<bool> is_tensor;
  std::vector<void*> addresses;
  std::vector<Instruction> instructions;
  std::vector<bool> is_written_in_place;  // For each graph output: whether a step has it as its destination.
  std::vector<bool> is_input_read;        // Whether a run needs its elements.
  std::vector<ValueId> tensors;           // The values for which `is_tensor` holds.
  size_t arena_bytes = 0;
  // If not 0, the batch is to be run this many samples at a time, each part by a plan of its own.
  int64_t samples_at_once = 0;
  bool is_brief = false;  // Whether a run ends so soon that asking whether to stop would be a share of its time.
};

std::unique_ptr<HostPlan> make_plan(const HostProgram& program, std::span<const Tensor> inputs);

// The node's step for these shapes, or null if it falls to the evaluator.
std::unique_ptr<Step> plan_step(const HostProgram& program, size_t node, std::span<const Value> values);

}  // namespace oarlock
