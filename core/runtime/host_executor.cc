#include "core/runtime/host_executor.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/base/float_mode.h"
#include "core/base/load_heap.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/graph/inference.h"
#include "core/runtime/control_flow.h"
#include "core/runtime/host_profile.h"
#include "core/runtime/samples.h"

namespace oarlock {
namespace {

constexpr size_t kCachedPlans = 32;
// Enough for a batch, its parts and its remainder. Where every input has a new shape, keeping more would scatter
// memory over the C library's heaps for each calling thread, and make each new plan in cold memory.
constexpr size_t kUnrepeatedPlans = 3;

void hold(HostPlan& plan, ValueId value, Tensor tensor) {
  plan.addresses[value] = tensor.raw();
  plan.values[value] = {TensorType::of(tensor), std::move(tensor)};
}

void release(HostPlan& plan, std::span<const ValueId> values) {
  for (const ValueId value : values) plan.values[value].constant = {};
}

void run_step(const Step& step, const Node& node, const StepContext& context) {
  try {
    step.run(context);
  } catch (const Error& error) {
    fail_at(node, error);
  }
}

void log_plan(const HostPlan& plan, std::span<const Tensor> inputs) {
  std::string types;
  for (const Tensor& input : inputs) types += concat(types.empty() ? " for " : ", ", TensorType::of(input));
  log_message(LogLevel::kDebug, "planned ", plan.instructions.size(), " steps in ", plan.arena_bytes,
              " bytes of scratch memory", types);
}

}  // namespace

void HostExecutor::Buffer::release() {
  if (memory_) discard_pages(memory_.get(), bytes_);
  memory_.reset();
}

std::byte* HostExecutor::Buffer::reserve(size_t bytes) {
  if (!memory_ || bytes > bytes_) {
    release();
    memory_ = allocate(bytes);
    prefer_huge_pages(memory_.get(), bytes);
    bytes_ = bytes;
  }
  return memory_.get();
}

HostExecutor::HostExecutor(const HostProgram& program) : program_(program), plans_(kCachedPlans, kUnrepeatedPlans) {}

void HostExecutor::run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options) {
  const FlushDenormals flush;
  HostPlan& plan = plan_for(inputs);
  if (plan.samples_at_once == 0) return execute(plan, inputs, outputs, options, Outputs::kUnshared);

  for (size_t i = 0; i < outputs.size(); ++i) provide_output(plan, i, outputs[i]);
  const int64_t samples = inputs[0].shape()[0];
  const int64_t at_once = plan.samples_at_once;
  part_inputs_.resize(inputs.size());
  part_outputs_.resize(outputs.size());
  for (int64_t first = 0; first < samples; first += at_once) {
    check_interruption();
    const auto part_of = [&](const Tensor& whole) {
      return samples_of(whole, first, std::min(at_once, samples - first));
    };
    std::transform(inputs.begin(), inputs.end(), part_inputs_.begin(), part_of);
    std::transform(outputs.begin(), outputs.end(), part_outputs_.begin(), part_of);
    execute(plan_for(part_inputs_), part_inputs_, part_outputs_, options, Outputs::kUnshared);
  }
}

HostPlan& HostExecutor::plan_for(std::span<const Tensor> inputs) {
  return plans_.find(inputs, [&] {
    const LoadHeap heap;  // Some weights are packed only when a shape first needs them.
    std::unique_ptr<HostPlan> plan = make_plan(program_, inputs);
    if (is_logged(LogLevel::kDebug)) log_plan(*plan, inputs);
    return plan;
  });
}

void HostExecutor::provide_output(const HostPlan& plan, size_t index, Tensor& output) const {
  const Port& port = program_.graph().outputs[index];
  const TensorType& type = plan.values[port.value].type;
  if (output.defined()) {
    check_output_buffer(port.name, output, type.dtype, *type.shape);
  } else {
    output = Tensor(type.dtype, *type.shape);
  }
}

void HostExecutor::execute(HostPlan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                           const RunOptions& options, Outputs mode, std::span<Tensor> given_up) {
  const Graph& graph = program_.graph();
  arena_.reserve(plan.arena_bytes);
  struct ReleaseOnExit {
    HostPlan& plan;
    ~ReleaseOnExit() { release(plan, plan.tensors); }
  } const release_on_exit{plan};

  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId value = graph.inputs[i].value;
    plan.addresses[value] = inputs[i].raw();
    if (plan.is_tensor[value]) hold(plan, value, inputs[i]);
    if (!given_up.empty() && (plan.is_tensor[value] || !plan.is_input_read[i])) given_up[i] = {};
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (plan.is_written_in_place[i]) provide_output(plan, i, outputs[i]);
  }

  const Workers workers(program_.pool(), program_.backend().threads, plan.is_brief ? nullptr : Interruption::current());
  for (const Instruction& instruction : plan.instructions) {
    if (options.profile == nullptr) {
      run_instruction(plan, instruction, outputs, workers);
    } else {
      const auto start = std::chrono::steady_clock::now();
      run_instruction(plan, instruction, outputs, workers);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      options.profile->push_back(report_instruction(program_, plan, instruction, elapsed.count()));
    }
    release(plan, instruction.released);
    if (workers.cancelled()) workers.interruption()->check();
  }
  deliver_outputs(plan, outputs, mode);
}

void HostExecutor::run_instruction(HostPlan& plan, const Instruction& instruction, std::span<Tensor> outputs,
                                   const Workers& workers) {
  switch (instruction.kind) {
    case Instruction::Kind::kStep:
      for (const auto& [value, kind, position] : instruction.destinations) {
        if (kind == Destination::Kind::kArena) {
          plan.addresses[value] = arena_.get() + position;
        } else if (kind == Destination::Kind::kOutput) {
          plan.addresses[value] = outputs[position].raw();
        } else {
          hold(plan, value, Tensor(plan.values[value].type.dtype, *plan.values[value].type.shape));
        }
      }
      run_step(*instruction.step, program_.graph().nodes[instruction.nodes.back()],
               {plan.addresses.data(), arena_.get() + instruction.scratch_offset, workers});
      break;
    case Instruction::Kind::kView: {
      const ValueId input = instruction.inputs[0];
      const ValueId output = program_.graph().nodes[instruction.nodes[0]].outputs[0];
      plan.addresses[output] = plan.addresses[input];
      if (plan.is_tensor[output]) {
        hold(plan, output, plan.values[input].constant.reshaped(*plan.values[output].type.shape));
      }
      break;
    }
    case Instruction::Kind::kEager:
      run_eager(plan, instruction, workers);
      break;
  }
}

void HostExecutor::run_eager(HostPlan& plan, const Instruction& instruction, const Workers& workers) {
  const size_t index = instruction.nodes[0];
  const Node& node = program_.graph().nodes[index];
  if (instruction.is_dynamic && try_dynamic_step(plan, index, workers)) return;

  std::vector<Tensor> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) inputs.push_back(input == kNoValue ? Tensor() : plan.values[input].constant);
  release(plan, instruction.released);  // What is read here for the last time may now be changed in place.
  try {
    const auto run_body = [&](size_t body, std::span<Tensor> body_inputs) {
      return run_subgraph(index, body, body_inputs);
    };
    std::vector<Tensor> results =
        node.subgraphs.empty() ? program_.backend().evaluate(node, inputs) : run_control_flow(node, inputs, run_body);
    // Later steps were planned for what the shape rule promised, and a subgraph can break that promise.
    if (!node.subgraphs.empty()) infer_types(node, plan.values);
    for (size_t i = 0; i < results.size(); ++i) {
      const TensorType& promised = plan.values[node.outputs[i]].type;
      if (!node.subgraphs.empty() && !promised.admits(results[i])) {
        fail(ErrorCode::kInvalidModel, "output ", i, " should be ", promised, " but is ", TensorType::of(results[i]));
      }
      hold(plan, node.outputs[i], std::move(results[i]));
    }
  } catch (const Error& error) {
    fail_at(node, error);
  }
}

// Now that its inputs exist, a dynamic node usually has known shapes, and can be planned like any other.
bool HostExecutor::try_dynamic_step(HostPlan& plan, size_t node_index, const Workers& workers) {
  if (program_.kernel(node_index) == nullptr) return false;
  const Node& node = program_.graph().nodes[node_index];
  infer_types(node, plan.values);
  const auto is_known = [&](ValueId value) { return plan.values[value].type.is_known(); };
  if (!std::all_of(node.outputs.begin(), node.outputs.end(), is_known)) return false;
  const std::unique_ptr<Step> step = plan_step(program_, node_index, plan.values);
  if (!step) return false;
  for (const ValueId output : node.outputs) {
    hold(plan, output, Tensor(plan.values[output].type.dtype, *plan.values[output].type.shape));
  }
  run_step(*step, node, {plan.addresses.data(), dynamic_scratch_.reserve(step->prepare()), workers});
  return true;
}

std::vector<Tensor> HostExecutor::run_subgraph(size_t node_index, size_t body, std::span<Tensor> inputs) {
  const HostProgram& subgraph = *program_.bodies(node_index)[body];
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorType& required = subgraph.graph().values[subgraph.graph().inputs[i].value].type;
    if (!required.admits(inputs[i])) {
      fail(ErrorCode::kInvalidArgument, "input ", i, " of its body must be ", required, ", not ",
           TensorType::of(inputs[i]));
    }
  }
  check_interruption();
  std::unique_ptr<HostExecutor>& executor = subgraphs_[&subgraph];
  if (!executor) executor = std::make_unique<HostExecutor>(subgraph);
  std::vector<Tensor> outputs(subgraph.graph().outputs.size());
  executor->execute(executor->plan_for(inputs), inputs, outputs, {}, Outputs::kMayShare, inputs);
  return outputs;
}

// Hands over the outputs that no step wrote in place.
void HostExecutor::deliver_outputs(HostPlan& plan, std::span<Tensor> outputs, Outputs mode) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (plan.is_written_in_place[i]) continue;
    const Port& port = program_.graph().outputs[i];
    const Value& value = plan.values[port.value];
    const bool is_held = value.constant.defined();
    const Tensor result =
        is_held ? value.constant : Tensor(value.type.dtype, *value.type.shape, plan.addresses[port.value]);
    if (outputs[i].defined()) {
      if (result.is_list()) fail(ErrorCode::kInvalidArgument, "output ", quote(port.name), " is a list");
      check_output_buffer(port.name, outputs[i], result.dtype(), result.shape());
      std::copy_n(result.data<std::byte>(), result.bytes(), outputs[i].data<std::byte>());
      continue;
    }
    // A tensor made in this run has two owners, the plan and `result`, unless it shares its elements.
    const bool is_unshared = plan.is_tensor[port.value] && !result.is_list() && result.owner().use_count() == 2;
    outputs[i] = is_held && (is_unshared || mode == Outputs::kMayShare) ? result : result.clone();
  }
}

}  // namespace oarlock
