#include "core/backends/load.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "core/backends/cpu/cpu.h"
#include "core/backends/cpu/isa.h"
#include "core/backends/cuda/cuda.h"
#include "core/backends/onednn/onednn.h"
#include "core/backends/reference/reference.h"
#include "core/base/cores.h"
#include "core/base/error.h"
#include "core/base/float_mode.h"
#include "core/base/load_heap.h"
#include "core/base/log.h"
#include "core/graph/folding.h"
#include "core/import/import.h"
#include "core/passes/optimize.h"
#include "core/runtime/host_program.h"

namespace oarlock {
namespace {

// Small constants are left out, since a file can make any number of them from nothing.
uint64_t weight_bytes(const Graph& graph) {
  uint64_t bytes = 0;
  for (const Value& value : graph.values) {
    if (std::cmp_greater(value.constant.size(), kEagerFoldElements)) bytes += value.constant.bytes();
  }
  for (const Node& node : graph.nodes) {
    for (const Graph& subgraph : node.subgraphs) bytes += weight_bytes(subgraph);
  }
  return bytes;
}

std::vector<TensorInfo> describe_ports(const Graph& graph, const std::vector<Port>& ports) {
  std::vector<TensorInfo> infos;
  infos.reserve(ports.size());
  for (const Port& port : ports) infos.push_back({port.name, port.declared, graph.values[port.value].type});
  return infos;
}

void forget_names(const Graph& graph, std::set<std::string>& names) {
  for (const Node& node : graph.nodes) {
    names.erase(node.name);
    for (const Graph& subgraph : node.subgraphs) forget_names(subgraph, names);
  }
}

void check_fp32_layers(const Graph& graph, const LoadOptions& options) {
  if (options.fp32_layers.empty()) return;
  if (cuda::names_device(options.device)) {
    fail(ErrorCode::kUnsupported, "a GPU cannot keep single layers in fp32");
  }
  const std::set<std::string> unknown = names_missing_from(graph, options.fp32_layers);
  if (unknown.empty()) return;
  fail(ErrorCode::kInvalidArgument, "the model has no layer ", quote(*unknown.begin()), " to keep in fp32");
}

std::unique_ptr<Program> compile_on_host(Graph graph, [[maybe_unused]] int threads) {
#if OARLOCK_WITH_CPU
  return cpu::compile(std::move(graph), {threads});
#else
  return std::make_unique<HostProgram>(std::move(graph), HostBackend{"reference", 1, reference::evaluate});
#endif
}

void log_load(const ModelFiles& files, const Model& model, std::chrono::steady_clock::duration elapsed) {
  const ModelInfo& info = model.info();
  if (is_logged(LogLevel::kWarning) && info.threads > available_cores()) {
    log_message(LogLevel::kWarning, quote(files.graph().name()), " is given ", info.threads,
                " threads, but this process may use only ", available_cores(), " cores");
  }
  if (!is_logged(LogLevel::kInfo)) return;
  std::set<std::string> untuned;
  for (const StepReport& step : model.program().steps()) {
    if (step.backend == "reference" && info.device != "reference") untuned.insert(step.op);
  }
  std::string names;
  for (const std::string& name : untuned) names += concat(names.empty() ? "; in plain loops: " : ", ", name);
  log_message(LogLevel::kInfo, "loaded ", quote(files.graph().name()), " (", info.format, ") for ", info.device, " in ",
              std::chrono::ceil<std::chrono::milliseconds>(elapsed).count(), " ms", names);
}

std::shared_ptr<const Model> compile(ImportedModel imported, const LoadOptions& options,
                                     const std::shared_ptr<Budget>& budget) {
  Graph& graph = imported.graph;
  const LimitScope scope(*budget);
  check_fp32_layers(graph, options);
  ModelInfo info{.format = std::move(imported.format),
                 .device = options.device,
                 .threads = 1,
                 .parameters = count_parameters(graph),
                 .inputs = describe_ports(graph, graph.inputs),
                 .outputs = describe_ports(graph, graph.outputs),
                 .metadata = std::move(imported.metadata)};
  optimize_for(options.device, graph);
  std::unique_ptr<Program> program;
  const int threads = std::min(options.threads == 0 ? available_cores() : options.threads, kMaxThreads);
  if (cuda::names_device(options.device)) {
    info.threads = threads;
    info.device = concat(options.device, " (", cuda::check_device(options.device, options.precision), ')');
    program = cuda::compile(std::move(graph), options.device, options.precision, compile_on_host, threads);
  } else if (options.device == "reference" || !OARLOCK_WITH_CPU) {
    info.device = "reference";
    program = std::make_unique<HostProgram>(std::move(graph), HostBackend{"reference", 1, reference::evaluate});
  } else {
#if OARLOCK_WITH_CPU
    info.threads = threads;
    info.device = concat(options.device, " (", name_of(cpu::active_isa()), ')');
    program = cpu::compile(std::move(graph),
                           {threads, cpu::parse_precision(options.precision), options.fp32_layers,
                            options.device == "onednn" ? onednn::make_kernel : onednn::make_kernel_if_faster});
#endif
  }
  return std::make_shared<const Model>(std::move(info), std::move(program), budget);
}

}  // namespace

std::shared_ptr<const Model> load_model(const ModelFiles& files, const LoadOptions& options) {
  check_options(options);
  const DefaultFloatMode float_mode;
  Interruption interruption(options.stop);
  const auto start = std::chrono::steady_clock::now();
  const LoadHeap heap;
  const auto budget = std::make_shared<Budget>(options.limits);
  const LimitScope scope(*budget, files.graph().size());
  ImportedModel imported = import_model(files, {reference::evaluate, options.outputs, options.inputs});
  auto model = compile(std::move(imported), options, budget);
  interruption.check();
  log_load(files, *model, std::chrono::steady_clock::now() - start);
  return model;
}

std::shared_ptr<const Model> compile_model(Graph graph, const LoadOptions& options, std::string format) {
  check_options(options);
  const DefaultFloatMode float_mode;
  return compile({std::move(graph), std::move(format)}, options, std::make_shared<Budget>(options.limits));
}

void check_options(const LoadOptions& options) {
  if (options.threads < 0) fail(ErrorCode::kInvalidArgument, "threads must be 0 or more, not ", options.threads);
  if (cuda::names_device(options.device)) {
    cuda::check_device(options.device, options.precision);
    return;
  }
#if OARLOCK_WITH_CPU
  if (options.device == "onednn") return onednn::check_device(options.precision);
#endif
  if (options.device != "cpu" && options.device != "reference") {
    fail(ErrorCode::kInvalidArgument, "unknown device ", quote(options.device),
         "; the devices are cpu, cuda, cuda:N, onednn and reference");
  }
#if OARLOCK_WITH_CPU
  if (options.device == "cpu") {
    cpu::parse_precision(options.precision);
    return;
  }
#endif
  if (options.precision != "fp32") {
    fail(ErrorCode::kUnsupported, "device ", options.device, " cannot run precision ", quote(options.precision),
         "; it can run fp32");
  }
}

ImportedModel load_graph(const ModelFiles& files, const LoadOptions& options) {
  check_options(options);
  const DefaultFloatMode float_mode;
  Interruption interruption(options.stop);
  const auto budget = std::make_shared<Budget>(options.limits);
  const LimitScope scope(*budget, files.graph().size());
  ImportedModel imported = import_model(files, {reference::evaluate, options.outputs, options.inputs});
  interruption.check();
  return imported;
}

void optimize_for(std::string_view device, Graph& graph) {
  bound_folding(weight_bytes(graph));
  if (cuda::names_device(device)) return optimize(graph, reference::evaluate);
#if OARLOCK_WITH_CPU
  if (device == "reference") return;
  widen_halves(graph, reference::evaluate);
  cpu::optimize(graph);
#endif
}

int64_t count_parameters(const Graph& graph) {
  const std::vector<uint32_t> uses = count_uses(graph);
  int64_t count = 0;
  for (size_t value = 0; value < uses.size(); ++value) {
    const Tensor& constant = graph.values[value].constant;
    if (uses[value] > 0 && is_float(constant.dtype())) count += static_cast<int64_t>(constant.size());
  }
  for (const Node& node : graph.nodes) {
    for (const Graph& subgraph : node.subgraphs) count += count_parameters(subgraph);
  }
  return count;
}

std::set<std::string> names_missing_from(const Graph& graph, const std::vector<std::string>& names) {
  std::set<std::string> missing(names.begin(), names.end());
  forget_names(graph, missing);
  return missing;
}

std::string instruction_set() {
#if OARLOCK_WITH_CPU
  const cpu::Isa isa = cpu::active_isa();
  return concat(name_of(isa), isa >= cpu::Isa::kAvx512Vnni ? " vnni" : "", isa >= cpu::Isa::kAvx512Bf16 ? " bf16" : "");
#else
  return "plain loops";
#endif
}

}  // namespace oarlock
