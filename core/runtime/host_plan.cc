#include "core/runtime/host_plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/checked.h"
#include "core/base/memory.h"
#include "core/graph/inference.h"
#include "core/runtime/arena.h"
#include "core/runtime/join_steps.h"
#include "core/runtime/resolve.h"
#include "core/runtime/samples.h"

namespace oarlock {
namespace {

constexpr size_t kNone = SIZE_MAX;

class NothingToDo : public Step {
 public:
  void run(const StepContext& /*context*/) const override {}
};

class Planner {
 public:
  Planner(const HostProgram& program, std::span<const Tensor> inputs) : program_(program), graph_(program.graph()) {
    Resolution resolution = resolve(graph_, inputs, program.backend().evaluate);
    plan_->values = std::move(resolution.values);
    choose_instructions(resolution.nodes);
    trace_values();
    place_outputs();
    release_tensors();
    plan_->addresses.reserve(plan_->values.size());
    for (const Value& value : plan_->values) plan_->addresses.push_back(value.constant.raw());
    consider_parts(inputs, resolution.nodes);
    plan_->is_brief = is_brief(inputs);
  }

  std::unique_ptr<HostPlan> take() { return std::move(plan_); }

 private:
  // A buffer, with all the views of it.
  struct Buffer {
    size_t last_read = 0;
    size_t output = kNone;  // The first graph output that is this buffer.
    size_t block = kNone;   // In the arena.
    bool is_tensor = false;
  };

  const std::vector<ValueId>& outputs_of(const Instruction& instruction) const {
    return graph_.nodes[instruction.nodes.back()].outputs;
  }

  size_t bytes_of(ValueId value) const {
    return byte_size(plan_->values[value].type.dtype, *plan_->values[value].type.shape);
  }

  // Reads by nodes that still run: a folded ShapeOf no longer needs its input's elements.
  std::vector<uint32_t> count_reads(std::span<const NodeState> states) const {
    std::vector<uint32_t> reads = count_uses(graph_);
    for (size_t index = 0; index < states.size(); ++index) {
      if (states[index] != NodeState::kFolded) continue;
      for (const ValueId input : graph_.nodes[index].inputs) {
        if (input != kNoValue) --reads[input];
      }
    }
    return reads;
  }

  void choose_instructions(std::span<const NodeState> states) {
    const std::vector<uint32_t> reads = count_reads(states);
    for (const Port& input : graph_.inputs) plan_->is_input_read.push_back(reads[input.value] > 0);
    plan_->instructions.reserve(states.size());
    for (size_t index = 0; index < states.size(); ++index) {
      if (states[index] == NodeState::kFolded) continue;
      const Node& node = graph_.nodes[index];
      Instruction& next = plan_->instructions.emplace_back();
      next.nodes.push_back(index);
      for (const ValueId input : node.inputs) {
        if (input != kNoValue) next.inputs.push_back(input);
      }
      next.is_dynamic = states[index] == NodeState::kDynamic;
      if (!next.is_dynamic && moves_no_data(node, plan_->values)) {
        next.kind = Instruction::Kind::kView;
      } else if (!next.is_dynamic) {
        next.step = plan_step(program_, index, plan_->values);
        if (next.step) next.kind = Instruction::Kind::kStep;
      }
    }
    join_steps(*plan_, graph_, reads);
  }

  // Finds each value's buffer, how long it lives, and whether it has to be a tensor.
  void trace_values() {
    buffer_of_.resize(plan_->values.size());
    std::iota(buffer_of_.begin(), buffer_of_.end(), ValueId{0});
    buffers_.resize(plan_->values.size());
    for (size_t time = 0; time < plan_->instructions.size(); ++time) {
      const Instruction& instruction = plan_->instructions[time];
      if (instruction.kind == Instruction::Kind::kView) {
        buffer_of_[outputs_of(instruction)[0]] = buffer_of_[instruction.inputs[0]];
      }
      for (const auto values : {std::span(instruction.inputs), std::span(outputs_of(instruction))}) {
        for (const ValueId value : values) {
          buffer(value).last_read = time;
          buffer(value).is_tensor |= instruction.kind == Instruction::Kind::kEager;
        }
      }
    }
    for (size_t index = graph_.outputs.size(); index-- > 0;) {
      const ValueId value = graph_.outputs[index].value;
      buffer(value).output = index;
      buffer(value).is_tensor |= plan_->values[value].type.is_list;  // An input that is returned as it is.
    }
  }

  Buffer& buffer(ValueId value) { return buffers_[buffer_of_[value]]; }

  // The arena block of an input that this step reads for the last time and is willing to write over.
  size_t reusable_block(const Instruction& instruction, size_t time, ValueId output) {
    if (outputs_of(instruction).size() != 1) return kNone;
    for (const ValueId input : instruction.inputs) {
      const Buffer& candidate = buffer(input);
      if (candidate.block == kNone || candidate.last_read != time || bytes_of(input) != bytes_of(output)) continue;
      const bool is_safe = std::all_of(instruction.inputs.begin(), instruction.inputs.end(), [&](ValueId other) {
        return buffer_of_[other] != buffer_of_[input] || instruction.step->may_overwrite(other);
      });
      if (is_safe) return candidate.block;
    }
    return kNone;
  }

  void place_outputs() {
    plan_->is_written_in_place.resize(graph_.outputs.size());
    std::vector<ArenaBlock> blocks;
    blocks.reserve(2 * plan_->instructions.size());
    const auto add_block = [&](size_t bytes, size_t time) {
      blocks.push_back({bytes, time, time});
      return blocks.size() - 1;
    };
    for (size_t time = 0; time < plan_->instructions.size(); ++time) {
      Instruction& instruction = plan_->instructions[time];
      if (!instruction.step) continue;
      for (const ValueId value : outputs_of(instruction)) {
        Buffer& result = buffer(value);
        if (result.is_tensor) {
          instruction.destinations.push_back({value, Destination::Kind::kTensor, 0});
        } else if (result.output != kNone) {
          instruction.destinations.push_back({value, Destination::Kind::kOutput, result.output});
          plan_->is_written_in_place[result.output] = true;
        } else {
          result.block = reusable_block(instruction, time, value);
          if (result.block == kNone) result.block = add_block(bytes_of(value), time);
          blocks[result.block].last_step = result.last_read;
          instruction.destinations.push_back({value, Destination::Kind::kArena, result.block});
        }
      }
      instruction.scratch_offset = add_block(instruction.step->prepare(), time);
    }

    plan_->arena_bytes = lay_out_arena(blocks, kAlignment);
    for (Instruction& instruction : plan_->instructions) {
      if (!instruction.step) continue;
      instruction.scratch_offset = blocks[instruction.scratch_offset].offset;
      for (Destination& destination : instruction.destinations) {
        if (destination.kind == Destination::Kind::kArena) destination.position = blocks[destination.position].offset;
      }
    }
  }

  void release_tensors() {
    plan_->is_tensor.resize(plan_->values.size());
    for (ValueId value = 0; value < plan_->values.size(); ++value) {
      const Buffer& held = buffer(value);
      if (!held.is_tensor || plan_->values[value].constant.defined()) continue;
      plan_->is_tensor[value] = true;
      plan_->tensors.push_back(value);
      if (held.output == kNone) plan_->instructions[held.last_read].released.push_back(value);
    }
  }

  // A large batch pushes its activations out of the cache, so it is quicker in parts. Each part reads all the weights
  // again, so the heavier those are, the larger the parts.
  void consider_parts(std::span<const Tensor> inputs, std::span<const NodeState> states) {
    constexpr size_t kBytesPerThread = size_t{1} << 20;
    if (program_.backend().make_kernel == nullptr || inputs.empty() || inputs[0].rank() == 0) return;
    const auto threads = static_cast<size_t>(program_.backend().threads);
    const auto samples = static_cast<size_t>(inputs[0].shape()[0]);
    const size_t budget = std::max(kBytesPerThread, program_.weight_bytes() / 8 / threads);
    if (samples <= threads || plan_->arena_bytes <= 2 * budget * threads) return;
    const size_t at_once = std::max<size_t>(1, budget / ceil_div(plan_->arena_bytes, samples)) * threads;
    if (are_samples_independent(graph_, inputs, plan_->values, states, program_.backend().evaluate)) {
      plan_->samples_at_once = static_cast<int64_t>(at_once);
    }
  }

  bool is_brief(std::span<const Tensor> inputs) const {
    constexpr double kMostFlops = 1e7;
    constexpr double kMostBytes = 64 << 10;
    double flops = 0;
    double bytes = 0;
    for (const Tensor& input : inputs) bytes += static_cast<double>(input.bytes());
    for (const Instruction& instruction : plan_->instructions) {
      if (instruction.kind == Instruction::Kind::kEager) return false;
      if (instruction.step) flops += instruction.step->flops();
      for (const Destination& output : instruction.destinations) bytes += static_cast<double>(bytes_of(output.value));
    }
    return flops <= kMostFlops && bytes <= kMostBytes;
  }

  const HostProgram& program_;
  const Graph& graph_;
  std::unique_ptr<HostPlan> plan_ = std::make_unique<HostPlan>();
  std::vector<ValueId> buffer_of_;
  std::vector<Buffer> buffers_;
};

}  // namespace

std::unique_ptr<HostPlan> make_plan(const HostProgram& program, std::span<const Tensor> inputs) {
  return Planner(program, inputs).take();
}

std::unique_ptr<Step> plan_step(const HostProgram& program, size_t node_index, std::span<const Value> values) {
  const Kernel* kernel = program.kernel(node_index);
  if (kernel == nullptr) return nullptr;
  const Node& node = program.graph().nodes[node_index];
  const auto is_empty = [&](ValueId id) { return id != kNoValue && values[id].type.shape->count() == 0; };
  if (std::all_of(node.outputs.begin(), node.outputs.end(), is_empty)) return std::make_unique<NothingToDo>();

  bool has_packed = false;
  for (size_t i = 0; i < node.inputs.size(); ++i) has_packed |= kernel->has_packed(i);
  if (!has_packed && (std::any_of(node.inputs.begin(), node.inputs.end(), is_empty) ||
                      std::any_of(node.outputs.begin(), node.outputs.end(), is_empty))) {
    return nullptr;
  }
  try {
    // Kernels do their index arithmetic in size_t, so every tensor has to fit in it.
    for (const ValueId output : node.outputs) byte_size(values[output].type.dtype, *values[output].type.shape);
    return kernel->plan({node, values, program.backend().threads});
  } catch (const Error& error) {
    fail_at(node, error);
  }
}

}  // namespace oarlock
