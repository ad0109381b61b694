#include "core/backends/cuda/executor.h"

#include <algorithm>
#include <utility>

#include "core/backends/cuda/profile.h"
#include "core/backends/reference/reference.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace oarlock::cuda {
namespace {

constexpr size_t kMaxPlans = 32;
constexpr size_t kMaxBindings = 8;

// Kernels use a caller's memory as it is, unless it is too loosely aligned for their loads.
std::byte* usable_address(const Tensor& tensor) {
  const bool usable = tensor.memory() == Memory::kCuda && reinterpret_cast<uintptr_t>(tensor.raw()) % 32 == 0;
  return usable ? tensor.data<std::byte>() : nullptr;
}

}  // namespace

CudaExecutor::CudaExecutor(const CudaProgram& program)
    : program_(program),
      device_(program.device()),
      stream_(device_.create_stream()),
      last_run_(device_.create_event()),
      pool_(std::make_shared<TensorPool>(device_)),
      libraries_(device_.create_libraries()),
      plans_(kMaxPlans, kMaxPlans),
      host_executors_(program.graph().nodes.size()) {}

void CudaExecutor::run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options) {
  void* stream = options.has_stream ? options.stream : stream_.get();
  check_fault();
  if (unfinished_ && stream != last_stream_) device_.wait_for(last_run_.get(), stream);
  Run run = {inputs, outputs, options, stream, plans_.find(inputs, [&] { return load_plan(inputs, stream); })};
  provide_arena(run.loaded);
  const Plan& plan = run.loaded.plan;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorType& type = plan.values[program_.graph().outputs[i].value].type;
    if (plan.output_buffers[i] != kNoBuffer) prepare_output(run, i, type.dtype, *type.shape);
  }
  Binding& binding = bind(run);
  try {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (plan.input_buffers[i] == kNoBuffer || usable_address(inputs[i]) != nullptr) continue;
      device_.copy(address_of(run.loaded, plan.input_buffers[i]), inputs[i].raw(), inputs[i].bytes(), stream);
    }
    for (size_t i = 0; i < plan.actions.size(); ++i) {
      check_interruption();
      perform(run, binding, i);
    }
    deliver_outputs(run);
  } catch (...) {
    // The caller may free its buffers as soon as it hears of the failure.
    device_.synchronize(stream);
    throw;
  }
  const auto on_device = [](const Tensor& output) { return output.memory() == Memory::kCuda; };
  unfinished_ = options.has_stream && run.host_values.empty() && std::all_of(outputs.begin(), outputs.end(), on_device);
  last_stream_ = stream;
  if (unfinished_) return device_.record(last_run_.get(), stream);
  device_.synchronize(stream);
  check_fault();
}

std::unique_ptr<CudaExecutor::LoadedPlan> CudaExecutor::load_plan(std::span<const Tensor> inputs, void* stream) {
  auto loaded = std::make_unique<LoadedPlan>();
  const auto ask = [&](const Request& request) { return device_.plan_call(libraries_, request); };
  const Plan& plan = loaded->plan = make_plan(program_.graph(), inputs, program_.math(), reference::evaluate, ask);
  log_message(LogLevel::kDebug, "planned ", plan.steps.size(), " steps in ", plan.arena_bytes, " bytes of GPU memory");
  loaded->weights.resize(plan.weights.size());
  const auto load = [&](size_t index) {
    if (index == kNoBuffer) return;
    const Buffer& buffer = plan.buffers[index];
    if (buffer.kind == Buffer::kWeight) {
      loaded->weights[buffer.index] = program_.weight(plan.weights[buffer.index], buffer.bytes, stream);
    } else if (buffer.kind == Buffer::kFault && !fault_) {
      fault_ = device_.allocate(buffer.bytes, true);
      std::memset(fault_.get(), 0, buffer.bytes);
    }
  };
  for (const Action& action : plan.actions) load(action.buffer);
  for (const PlannedStep& step : plan.steps) {
    for (const Place& place : step.places) load(place.buffer);
  }
  if (!plan.tables.empty()) {
    loaded->tables = device_.allocate(plan.tables.size());
    device_.copy(loaded->tables.get(), plan.tables.data(), plan.tables.size(), stream);
    device_.synchronize(stream);
  }
  return loaded;
}

// Plans outlive an arena, since a library may take long over one. Their addresses do not.
void CudaExecutor::provide_arena(LoadedPlan& loaded) {
  const size_t needed = loaded.plan.arena_bytes;
  if (needed > arena_bytes_) {
    // With some room to spare, so that slowly growing inputs seldom come here.
    const size_t bytes = arena_bytes_ == 0 ? needed : needed + needed / 4;
    ++arena_number_;
    arena_bytes_ = 0;
    arena_.reset();
    arena_ = device_.allocate(bytes);
    arena_bytes_ = bytes;
  }
  if (std::exchange(loaded.arena_number, arena_number_) != arena_number_) loaded.bindings.clear();
}

void CudaExecutor::prepare_output(const Run& run, size_t index, DType dtype, const Shape& shape) {
  Tensor& output = run.outputs[index];
  if (output.defined()) return check_output_buffer(program_.graph().outputs[index].name, output, dtype, shape);
  output = run.options.output_memory == Memory::kCuda ? pool_->make(dtype, shape) : Tensor(dtype, shape);
}

std::byte* CudaExecutor::address_of(const LoadedPlan& loaded, size_t index) {
  const Buffer& buffer = loaded.plan.buffers[index];
  std::byte* callers = nullptr;
  switch (buffer.kind) {
    case Buffer::kWeight:
      return loaded.weights[buffer.index];
    case Buffer::kTable:
      return loaded.tables.get() + buffer.offset;
    case Buffer::kFault:
      return fault_.get();
    case Buffer::kInput:
      callers = key_[buffer.index];
      break;
    case Buffer::kOutput:
      callers = key_[loaded.plan.input_buffers.size() + buffer.index];
      break;
    case Buffer::kTemporary:
      break;
  }
  return callers != nullptr ? callers : arena_.get() + buffer.offset;
}

CudaExecutor::Binding& CudaExecutor::bind(Run& run) {
  key_.clear();
  for (const Tensor& input : run.inputs) key_.push_back(usable_address(input));
  for (const Tensor& output : run.outputs) key_.push_back(usable_address(output));
  std::vector<Binding>& bindings = run.loaded.bindings;
  const Plan& plan = run.loaded.plan;
  const auto found =
      std::find_if(bindings.begin(), bindings.end(), [&](const Binding& binding) { return binding.key == key_; });
  if (found != bindings.end()) {
    std::rotate(bindings.begin(), found, found + 1);
    bindings.front().graphs.resize(plan.actions.size());
    return bindings.front();
  }
  check_pointers(run);
  Binding binding = {key_, {}, {}};
  binding.steps.reserve(plan.steps.size());
  for (const PlannedStep& planned : plan.steps) {
    Step& step = binding.steps.emplace_back(planned.step);
    for (size_t slot = 0; slot < planned.places.size(); ++slot) {
      const Place& place = planned.places[slot];
      if (place.buffer != kNoBuffer) step.data[slot] = address_of(run.loaded, place.buffer) + place.offset;
    }
  }
  if (bindings.size() == kMaxBindings) bindings.pop_back();
  return *bindings.insert(bindings.begin(), std::move(binding));
}

// A kernel that touches the wrong memory ruins the context for the whole process.
void CudaExecutor::check_pointers(const Run& run) const {
  const auto check = [&](std::span<const Tensor> tensors, const std::vector<Port>& ports, std::string_view role) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].memory() != Memory::kCuda || tensors[i].size() == 0) continue;
      device_.check_pointer(tensors[i].raw(), concat(role, quote(ports[i].name)));
    }
  };
  check(run.inputs, program_.graph().inputs, "input ");
  check(run.outputs, program_.graph().outputs, "output ");
}

void CudaExecutor::perform(Run& run, Binding& binding, size_t index) {
  const Plan& plan = run.loaded.plan;
  const Action& action = plan.actions[index];
  if (action.kind == Action::kLaunch) {
    const std::span<const Step> steps(binding.steps.data() + action.first, action.count);
    if (run.options.profile != nullptr) {
      std::vector<float> seconds(steps.size());
      device_.profile(steps, run.stream, seconds.data());
      for (size_t i = 0; i < steps.size(); ++i) {
        run.options.profile->push_back(report_step(program_.graph(), plan, action.first + i, seconds[i]));
      }
    } else if (binding.graphs.empty() || steps[0].call != nullptr) {
      device_.launch(steps, run.stream);
    } else {
      if (!binding.graphs[index]) binding.graphs[index] = device_.create_graph(steps);
      device_.launch(binding.graphs[index].get(), run.stream);
    }
    return;
  }
  run.host_values.resize(plan.values.size());
  if (action.kind == Action::kHost) return run_on_host(run, action.first);
  Tensor& tensor = run.host_values[action.first];
  std::byte* address = address_of(run.loaded, action.buffer);
  if (action.kind == Action::kUpload) return device_.copy(address, tensor.raw(), tensor.bytes(), run.stream);
  tensor = Tensor(plan.values[action.first].type.dtype, *plan.values[action.first].type.shape);
  device_.copy(tensor.raw(), address, tensor.bytes(), run.stream);
  device_.synchronize(run.stream);
  check_fault();
}

Tensor CudaExecutor::host_value(Run& run, ValueId value) {
  const Plan& plan = run.loaded.plan;
  run.host_values.resize(plan.values.size());
  Tensor& tensor = run.host_values[value];
  if (tensor.defined()) return tensor;
  if (plan.values[value].constant.defined()) return plan.values[value].constant;
  size_t index = 0;
  while (program_.graph().inputs[index].value != value) ++index;
  const Tensor& input = run.inputs[index];
  if (input.memory() == Memory::kHost) return input;
  tensor = Tensor(input.dtype(), input.shape());
  device_.copy(tensor.raw(), input.raw(), input.bytes(), run.stream);
  device_.synchronize(run.stream);
  return tensor;
}

void CudaExecutor::run_on_host(Run& run, size_t index) {
  const Graph& graph = program_.graph();
  const Node& node = graph.nodes[index];
  std::vector<Tensor> inputs;
  for (const ValueId id : node.inputs) {
    if (id != kNoValue && !graph.values[id].constant.defined()) inputs.push_back(host_value(run, id));
  }
  std::vector<Tensor> outputs(node.outputs.size());
  if (!host_executors_[index]) host_executors_[index] = program_.host_program(index).create_executor();
  host_executors_[index]->run(inputs, outputs, {.profile = run.options.profile});
  for (size_t i = 0; i < outputs.size(); ++i) run.host_values[node.outputs[i]] = std::move(outputs[i]);
}

void CudaExecutor::deliver_outputs(Run& run) {
  for (size_t i = 0; i < run.outputs.size(); ++i) {
    Tensor& output = run.outputs[i];
    const size_t buffer = run.loaded.plan.output_buffers[i];
    if (buffer != kNoBuffer) {
      if (usable_address(output) == nullptr)
        device_.copy(output.raw(), address_of(run.loaded, buffer), output.bytes(), run.stream);
      continue;
    }
    const Tensor result = host_value(run, program_.graph().outputs[i].value);
    if (result.is_list() && !output.defined()) {
      output = result.clone();
      continue;
    }
    prepare_output(run, i, result.dtype(), result.shape());
    if (output.memory() == Memory::kCuda) {
      device_.copy(output.raw(), result.raw(), result.bytes(), run.stream);
    } else {
      std::copy_n(result.data<std::byte>(), result.bytes(), output.data<std::byte>());
    }
  }
}

void CudaExecutor::check_fault() {
  if (!fault_) return;
  volatile int32_t& flag = *reinterpret_cast<volatile int32_t*>(fault_.get());
  const int32_t tag = flag;
  if (tag == 0) return;
  flag = 0;
  fail(ErrorCode::kInvalidArgument, describe(program_.graph().nodes[static_cast<size_t>(tag - 1)]),
       ": an index is out of range", unfinished_ ? " in an earlier run, which was not waited for" : "");
}

}  // namespace oarlock::cuda
