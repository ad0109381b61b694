#include "core/runtime/host_program.h"

#include <algorithm>
#include <utility>

#include "core/graph/inference.h"
#include "core/runtime/host_executor.h"

namespace oarlock {
namespace {

// What shape rules read of a subgraph: the types of its inputs and outputs.
Graph signature_of(const Graph& graph) {
  Graph signature{{}, {}, graph.inputs, graph.outputs};
  for (std::vector<Port>* ports : {&signature.inputs, &signature.outputs}) {
    for (Port& port : *ports) {
      signature.values.push_back({graph.values[port.value].type, {}});
      port.value = static_cast<ValueId>(signature.values.size() - 1);
    }
  }
  return signature;
}

// A node with much of the model's weight is packed first, so that the rest fit in the room that it leaves. The others
// keep their order, in which the room of neighbours joins up.
std::vector<size_t> packing_order(const Graph& graph, size_t weight_bytes) {
  std::vector<size_t> heavy_bytes(graph.nodes.size());
  std::vector<size_t> order(graph.nodes.size());
  for (size_t index = 0; index < order.size(); ++index) {
    order[index] = index;
    for (const ValueId input : graph.nodes[index].inputs) {
      const size_t bytes = input != kNoValue ? graph.values[input].constant.bytes() : 0;
      if (bytes > weight_bytes / 8) heavy_bytes[index] += bytes;
    }
  }
  std::ranges::sort(order,
                    [&](size_t a, size_t b) { return std::pair(heavy_bytes[b], a) < std::pair(heavy_bytes[a], b); });
  return order;
}

}  // namespace

HostProgram::HostProgram(Graph graph, HostBackend backend)
    : graph_(std::move(graph)),
      backend_(std::move(backend)),
      pool_(backend_.threads > 1 ? shared_thread_pool() : nullptr) {
  if (backend_.prepare != nullptr) backend_.prepare(graph_);
  graph_.values.shrink_to_fit();
  for (const Value& value : graph_.values) weight_bytes_ += value.constant.bytes();
  std::vector<uint32_t> uses = count_uses(graph_);
  nodes_.resize(graph_.nodes.size());
  for (const size_t index : packing_order(graph_, weight_bytes_)) {
    check_interruption();
    Node& node = graph_.nodes[index];
    CompiledNode& compiled = nodes_[index];
    for (Graph& subgraph : node.subgraphs) {
      compiled.bodies.push_back(
          std::make_unique<HostProgram>(std::exchange(subgraph, signature_of(subgraph)), backend_));
    }
    if (backend_.make_kernel == nullptr) continue;
    try {
      compiled.kernel = backend_.make_kernel(node, graph_);
    } catch (const Error& error) {
      fail_at(node, error);
    }
    // Freeing each weight as it is packed keeps the peak near the size of the model.
    for (size_t i = 0; compiled.kernel && i < node.inputs.size(); ++i) {
      const ValueId input = node.inputs[i];
      if (input != kNoValue && compiled.kernel->has_packed(i) && --uses[input] == 0) graph_.values[input].constant = {};
    }
  }
}

std::unique_ptr<Executor> HostProgram::create_executor() const { return std::make_unique<HostExecutor>(*this); }

std::string HostProgram::backend_of(size_t node) const {
  const std::string_view own = kernel(node) != nullptr ? kernel(node)->backend() : "";
  return own.empty() ? backend_.name : std::string(own);
}

std::vector<StepReport> HostProgram::steps() const {
  std::vector<StepReport> reports;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    const Node& node = graph_.nodes[i];
    const bool is_ours = nodes_[i].kernel || !node.subgraphs.empty();
    reports.push_back({node.name, std::string(node.op.name()),
                       node.op.kind().is_view ? "view" : (is_ours ? backend_of(i) : "reference")});
    for (const auto& body : nodes_[i].bodies) {
      for (StepReport& report : body->steps()) reports.push_back(std::move(report));
    }
  }
  return reports;
}

}  // namespace oarlock
