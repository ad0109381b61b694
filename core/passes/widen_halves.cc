// Computes float16 and bfloat16 in float32, for devices that have no arithmetic of their own for them. A result that
// goes straight into the next computation is not rounded in between; the model's own casts still round.
#include <unordered_map>

#include "core/graph/ops/image.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/recurrent.h"
#include "core/graph/ops/reduction.h"
#include "core/passes/optimize.h"

namespace oarlock {
namespace {

bool is_half(const TensorType& type) { return is_float(type.dtype) && size_of(type.dtype) == 2 && !type.is_list; }

template <class... Ops>
bool is_any(const Op& op) {
  return (op.is<Ops>() || ...);
}

bool computes(const Op& op) {
  return is_any<op::Unary, op::Binary, op::Conv, op::ConvTranspose, op::MatMul, op::Attention, op::Softmax,
                op::LayerNorm, op::Reduce, op::Pool, op::AdaptivePool, op::Resize, op::Recurrent>(op);
}

// These follow their input, so a table of embeddings stays narrow.
bool follows(const Op& op) {
  return op.kind().is_view || is_any<op::ShapeOf, op::Cast, op::Transpose, op::Concat, op::Split, op::Slice, op::Gather,
                                     op::Expand, op::Pad, op::Where>(op);
}

class Widener {
 public:
  void visit(Rewriter& rewriter, const Node& node) {
    bool is_wanted = false;
    for (const ValueId input : node.inputs) {
      if (input == kNoValue || !is_half(rewriter.type(input))) continue;
      is_wanted |= computes(node.op) || (follows(node.op) && wide_sources_.contains(input));
    }
    if (!is_wanted) return;

    std::vector<ValueId> inputs = node.inputs;
    for (ValueId& input : inputs) {
      if (input == kNoValue || !is_half(rewriter.type(input))) continue;
      const auto source = wide_sources_.find(input);
      input = source != wide_sources_.end() ? source->second : rewriter.cast(input, DType::kFloat32);
    }
    const std::vector<ValueId> results = rewriter.add(node.op, std::move(inputs), node.outputs.size());
    std::vector<ValueId> narrowed;
    for (size_t i = 0; i < results.size(); ++i) {
      narrowed.push_back(rewriter.cast(results[i], rewriter.dtype(node.outputs[i])));
      // A constant is dropped with its last reader, so it cannot be gone back to.
      if (narrowed[i] != results[i] && !rewriter.constant_of(results[i]).defined())
        wide_sources_[narrowed[i]] = results[i];
    }
    const std::vector<ValueId> outputs = node.outputs;
    for (size_t i = 0; i < outputs.size(); ++i) rewriter.replace(outputs[i], narrowed[i]);
  }

 private:
  std::unordered_map<ValueId, ValueId> wide_sources_;  // Of the casts that this pass has added.
};

}  // namespace

void widen_halves(Graph& graph, Evaluator evaluate) {
  for (Node& node : graph.nodes) {
    for (Graph& subgraph : node.subgraphs) widen_halves(subgraph, evaluate);
  }
  if (std::ranges::none_of(graph.values, is_half, &Value::type)) return;
  Widener widener;
  Rewriter::run(graph, evaluate, [&](Rewriter& rewriter, const Node& node) { widener.visit(rewriter, node); });
}

}  // namespace oarlock
