#include "core/backends/cpu/cpu.h"

#include <array>
#include <utility>

#include "core/backends/cpu/operators/conv.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/rewrites.h"
#include "core/backends/reference/reference.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/recurrent.h"
#include "core/graph/ops/reduction.h"
#include "core/graph/ops/sequence.h"
#include "core/runtime/host_program.h"

namespace oarlock::cpu {
namespace {

struct Entry {
  const OpKind* op;
  std::unique_ptr<Kernel> (*make)(const Node& node, const Graph& graph);
};

constexpr auto kOperators = std::to_array<Entry>({
    {&kOpKind<op::Conv>, make_conv},
    {&kOpKind<PlanarConv>, make_conv},
    {&kOpKind<op::ConvTranspose>, make_conv_transpose},
    {&kOpKind<op::MatMul>, make_matmul},
    {&kOpKind<op::Attention>, make_attention},
    {&kOpKind<op::Recurrent>, make_recurrent},
    {&kOpKind<op::Lookup>, make_lookup},
    {&kOpKind<op::SegmentReduce>, make_segment_reduce},
    {&kOpKind<op::Pool>, make_pool},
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

std::unique_ptr<Kernel> make_kernel(const Node& node, const Graph& graph) {
  for (const Entry& entry : kOperators) {
    if (entry.op == &node.op.kind()) return entry.make(node, graph);
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<Program> compile(Graph graph, int threads) {
  return std::make_unique<HostProgram>(std::move(graph),
                                       HostBackend{"cpu", threads, reference::evaluate, rewrite_for_cpu, make_kernel});
}

}  // namespace oarlock::cpu
