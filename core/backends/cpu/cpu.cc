#include "core/backends/cpu/cpu.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "core/backends/cpu/operators/conv.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/operators/quantized.h"
#include "core/backends/cpu/quantization.h"
#include "core/backends/cpu/rewrites.h"
#include "core/backends/reference/reference.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/recurrent.h"
#include "core/graph/ops/reduction.h"
#include "core/graph/ops/sampling.h"
#include "core/graph/ops/sequence.h"
#include "core/passes/optimize.h"
#include "core/runtime/host_program.h"

namespace oarlock::cpu {
namespace {

struct Entry {
  const OpKind* op;
  std::unique_ptr<Kernel> (*make)(const Node& node, const Graph& graph);
};

constexpr auto kOperators = std::to_array<Entry>({
    {&kOpKind<QuantizedProduct>, make_quantized_product},
    {&kOpKind<Snap>, make_snap},
    {&kOpKind<op::ConvTranspose>, make_conv_transpose},
    {&kOpKind<op::Attention>, make_attention},
    {&kOpKind<op::Lookup>, make_lookup},
    {&kOpKind<op::SegmentReduce>, make_segment_reduce},
    {&kOpKind<op::Pool>, make_pool},
    {&kOpKind<op::RegionPool>, make_region_pool},
    {&kOpKind<op::Resize>, make_resize},
    {&kOpKind<op::Unary>, make_unary},
    {&kOpKind<op::Binary>, make_binary},
    {&kOpKind<op::Reduce>, make_reduce},
    {&kOpKind<op::Softmax>, make_softmax},
    {&kOpKind<op::LayerNorm>, make_layer_norm},
    {&kOpKind<op::Transpose>, make_transpose},
    {&kOpKind<op::Slice>, make_slice},
    {&kOpKind<op::Expand>, make_expand},
    {&kOpKind<op::Concat>, make_concat},
    {&kOpKind<op::Split>, make_split},
    {&kOpKind<op::Gather>, make_gather},
});

// Depthwise and transposed kernels skip products with padding, which are NaN if the weight is not finite.
bool skips_products_that_matter(const Node& node, const Graph& graph) {
  const auto* conv = node.op.as<op::Conv>();
  if (conv == nullptr && !node.op.is<op::ConvTranspose>()) return false;
  const Tensor& weights = graph.values[node.inputs[op::kWeightInput]].constant;
  if (!weights.defined() || weights.dtype() != DType::kFloat32 || (conv != nullptr && weights.shape()[1] != 1))
    return false;
  return !std::ranges::all_of(weights.values<float>(), [](float weight) { return std::isfinite(weight); });
}

std::unique_ptr<Kernel> make_kernel(const Node& node, const Graph& graph, Precision precision) {
  if (skips_products_that_matter(node, graph)) return nullptr;
  if (node.op.is<op::Conv>() || node.op.is<PlanarConv>()) return make_conv(node, graph, {precision});
  if (node.op.is<op::MatMul>()) return make_matmul(node, graph, {precision});
  if (node.op.is<op::Recurrent>()) return make_recurrent(node, graph, {precision});
  for (const Entry& entry : kOperators) {
    if (entry.op == &node.op.kind()) return entry.make(node, graph);
  }
  return nullptr;
}

}  // namespace

void optimize(Graph& graph) { oarlock::optimize(graph, reference::evaluate, recognize_quantization); }

std::unique_ptr<Program> compile(Graph graph, const Options& options) {
  const std::set<std::string> kept(options.fp32_layers.begin(), options.fp32_layers.end());
  const auto make = [kept, reduced = options.precision, first_choice = options.first_choice](const Node& node,
                                                                                             const Graph& owner) {
    const Precision precision = kept.contains(node.name) ? Precision::kFloat32 : reduced;
    std::unique_ptr<Kernel> kernel = first_choice != nullptr ? first_choice(node, owner, precision) : nullptr;
    return kernel ? std::move(kernel) : make_kernel(node, owner, precision);
  };
  return std::make_unique<HostProgram>(std::move(graph),
                                       HostBackend{"cpu", options.threads, reference::evaluate, rewrite_for_cpu, make});
}

}  // namespace oarlock::cpu
