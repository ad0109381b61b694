#include "core/backends/cuda/program.h"

#include <algorithm>
#include <utility>

#include "core/backends/cuda/executor.h"
#include "core/backends/reference/reference.h"
#include "core/base/error.h"
#include "core/graph/ops/movement.h"

namespace oarlock::cuda {
namespace {

Math math_of(std::string_view precision) {
  if (precision == "fp32") return Math::kExact;
  if (precision == "tf32") return Math::kTf32;
  if (precision == "fp16") return Math::kHalf;
  fail(ErrorCode::kUnsupported, "device cuda cannot run precision ", quote(precision),
       "; it can run fp32, tf32 and fp16");
}

// Equal for the weights that come to the same bytes.
std::vector<int64_t> key_of(const Weight& weight) {
  if (!weight.preparation) return {weight.value};
  if (weight.preparation->kind == Step::kMap) {
    const Map& map = weight.preparation->map;
    std::vector<int64_t> key = {weight.value, static_cast<int>(map.operands[kOutput].type)};
    key.insert(key.end(), map.shape, std::end(map.shape));
    key.insert(key.end(), map.operands[kInput].strides, std::end(map.operands[kInput].strides));
    return key;
  }
  const Pack& p = weight.preparation->pack;
  return {weight.value,    static_cast<int>(p.math), p.groups,       p.outputs,    p.taps,
          p.channels,      p.padded_channels,        p.group_stride, p.tap_stride, p.channel_stride,
          p.inner_outputs, p.output_stride,          p.outer_stride};
}

}  // namespace

bool names_device(std::string_view device) { return device == "cuda" || device.starts_with("cuda:"); }

std::string check_device(std::string_view device, std::string_view precision) {
  math_of(precision);
  return Device(device).card();
}

std::unique_ptr<Program> compile(Graph graph, std::string_view device, std::string_view precision,
                                 HostCompiler compile_on_host, int threads) {
  prepare(graph, reference::evaluate);
  return std::make_unique<CudaProgram>(std::move(graph), Device(device), math_of(precision), compile_on_host, threads);
}

Tensor pinned_zeros(std::string_view device, DType dtype, const Shape& shape) {
  const size_t bytes = byte_size(dtype, shape);
  const std::shared_ptr<std::byte> memory = Device(device).allocate(bytes, true);
  std::memset(memory.get(), 0, bytes);
  return {dtype, shape, memory.get(), memory};
}

CudaProgram::CudaProgram(Graph graph, const Device& device, Math math, HostCompiler compile_on_host, int threads)
    : graph_(std::move(graph)),
      device_(device),
      math_(math),
      compile_on_host_(compile_on_host),
      threads_(threads),
      host_programs_(graph_.nodes.size()) {}

std::unique_ptr<Executor> CudaProgram::create_executor() const { return std::make_unique<CudaExecutor>(*this); }

std::vector<StepReport> CudaProgram::steps() const {
  std::vector<StepReport> reports;
  // What follows from shapes and constants alone is worked out when a plan is made, and costs a run nothing.
  std::vector<bool> planned(graph_.values.size());
  for (size_t i = 0; i < planned.size(); ++i) planned[i] = graph_.values[i].constant.defined();
  for (const Node& node : graph_.nodes) {
    const bool folds =
        node.op.is<op::ShapeOf>() || (node.op.kind().is_pure && node.subgraphs.empty() &&
                                      std::all_of(node.inputs.begin(), node.inputs.end(),
                                                  [&](ValueId id) { return id == kNoValue || planned[id]; }));
    for (const ValueId output : node.outputs) planned[output] = folds;
    const bool is_free = folds || node.op.kind().is_view;
    reports.push_back({node.name, std::string(node.op.name()),
                       is_free                           ? "view"
                       : has_kernel(node, graph_.values) ? "cuda"
                                                         : "cpu"});
  }
  return reports;
}

std::byte* CudaProgram::weight(const Weight& weight, size_t bytes, void* stream) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<std::byte>& kept = weights_[key_of(weight)];
  if (kept) return kept.get();
  const Tensor& constant = graph_.values[weight.value].constant;
  const std::shared_ptr<std::byte> raw = device_.allocate(constant.bytes());
  device_.copy(raw.get(), constant.raw(), constant.bytes(), stream);
  const std::shared_ptr<std::byte> result = weight.preparation ? device_.allocate(bytes) : raw;
  if (weight.preparation) {
    Step step = *weight.preparation;
    step.data[kOutput] = result.get();
    step.data[kInput] = raw.get();
    device_.launch({&step, 1}, stream);
  }
  // Other executors will read it from their own streams.
  device_.synchronize(stream);
  return (kept = result).get();
}

const Program& CudaProgram::host_program(size_t index) const {
  const std::scoped_lock lock(mutex_);
  if (host_programs_[index]) return *host_programs_[index];
  Graph alone;
  Node node = graph_.nodes[index];
  for (std::vector<ValueId>* ids : {&node.inputs, &node.outputs}) {
    for (ValueId& id : *ids) {
      if (id == kNoValue) continue;
      const Value& value = alone.values.emplace_back(graph_.values[id]);
      id = static_cast<ValueId>(alone.values.size() - 1);
      if (!value.constant.defined())
        (ids == &node.inputs ? alone.inputs : alone.outputs).push_back({node.name, id, value.type});
    }
  }
  alone.nodes.push_back(std::move(node));
  return *(host_programs_[index] = compile_on_host_(std::move(alone), threads_));
}

}  // namespace oarlock::cuda
