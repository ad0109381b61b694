#include "core/backends/cpu/cpu.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/backends/cpu/operators/conv.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/operators/quantized.h"
#include "core/backends/cpu/quantization.h"
#include "core/backends/cpu/rewrites.h"
#include "core/backends/cpu/split_windows.h"
#include "core/backends/reference/reference.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/indexing.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/recurrent.h"
#include "core/graph/ops/reduction.h"
#include "core/graph/ops/sampling.h"
#include "core/graph/ops/search.h"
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
    {&kOpKind<op::Where>, make_where},
    {&kOpKind<op::Cast>, make_cast},
    {&kOpKind<op::ArgExtreme>, make_arg_extreme},
    {&kOpKind<op::TopK>, make_top_k},
    {&kOpKind<op::Reduce>, make_reduce},
    {&kOpKind<op::Softmax>, make_softmax},
    {&kOpKind<op::LayerNorm>, make_layer_norm},
    {&kOpKind<op::Transpose>, make_transpose},
    {&kOpKind<op::Slice>, make_slice},
    {&kOpKind<op::Expand>, make_expand},
    {&kOpKind<op::Concat>, make_concat},
    {&kOpKind<op::Split>, make_split},
    {&kOpKind<op::Gather>, make_gather},
    {&kOpKind<op::GatherElements>, make_gather_elements},
    {&kOpKind<op::Pad>, make_pad},
    {&kOpKind<op::GridSample>, make_grid_sample},
});

std::unique_ptr<Kernel> make_kernel(const Node& node, const Graph& graph, Precision precision) {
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
  split_volume_convolutions(graph, [&](const Node& node) {
    return options.first_choice != nullptr && options.first_choice(node, graph, options.precision) != nullptr;
  });
  return std::make_unique<HostProgram>(std::move(graph),
                                       HostBackend{"cpu", options.threads, reference::evaluate, rewrite_for_cpu, make});
}

}  // namespace oarlock::cpu
