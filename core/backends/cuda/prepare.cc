// Joins the three projections in front of an Attention into one product.
#include "core/backends/cuda/plan.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/passes/rewriter.h"

namespace oarlock::cuda {
namespace {

struct Projection {
  std::vector<const Node*> views;  // What lies between the product and the Attention, last first.
  const Node* product = nullptr;
};

Projection find_projection(const Rewriter& rewriter, ValueId value) {
  Projection projection;
  for (const Node* node = rewriter.producer(value); node != nullptr && rewriter.uses(value) == 1;
       node = rewriter.producer(value)) {
    if (const auto* matmul = node->op.as<op::MatMul>()) {
      const Tensor weights = rewriter.constant_of(node->inputs[op::kWeightInput]);
      const ValueId bias = node->input(op::kBiasInput);
      const bool is_plain =
          !matmul->transpose_a && matmul->activation.is_identity() && node->input(op::kResidualInput) == kNoValue;
      if (is_plain && weights.defined() && weights.rank() == 2 &&
          (bias == kNoValue || rewriter.constant_of(bias).defined())) {
        projection.product = node;
      }
      break;
    }
    if (!node->op.kind().is_view && !node->op.is<op::Transpose>()) break;
    projection.views.push_back(node);
    value = node->inputs[0];
  }
  return projection;
}

void join_projections(Rewriter& rewriter, const Node& node) {
  if (!node.op.is<op::Attention>()) return;
  const Projection projections[] = {find_projection(rewriter, node.inputs[0]),
                                    find_projection(rewriter, node.inputs[1]),
                                    find_projection(rewriter, node.inputs[2])};
  const Node* first = projections[0].product;
  for (const Projection& projection : projections) {
    if (projection.product == nullptr || projection.product->inputs[0] != first->inputs[0] ||
        projection.product->op.as<op::MatMul>()->transpose_b != first->op.as<op::MatMul>()->transpose_b) {
      return;
    }
  }
  const int axis = first->op.as<op::MatMul>()->transpose_b ? 0 : 1;
  std::vector<ValueId> weights;
  std::vector<ValueId> biases;
  std::vector<int64_t> sizes;
  for (const Projection& projection : projections) {
    weights.push_back(projection.product->inputs[op::kWeightInput]);
    const Tensor matrix = rewriter.constant_of(weights.back());
    sizes.push_back(matrix.shape()[axis]);
    const ValueId bias = projection.product->input(op::kBiasInput);
    biases.push_back(bias != kNoValue ? bias : rewriter.constant(Tensor::zeros(matrix.dtype(), {sizes.back()})));
  }
  const ValueId joined = rewriter.add(
      first->op, {first->inputs[0], rewriter.add(op::Concat{axis}, weights), rewriter.add(op::Concat{0}, biases)});
  const std::vector<ValueId> parts = rewriter.add(op::Split{-1}, {joined, rewriter.ints(sizes)}, 3);
  std::vector<ValueId> inputs = node.inputs;
  for (size_t i = 0; i < parts.size(); ++i) {
    inputs[i] = parts[i];
    for (auto view = projections[i].views.rbegin(); view != projections[i].views.rend(); ++view) {
      std::vector<ValueId> view_inputs = (*view)->inputs;
      view_inputs[0] = inputs[i];
      inputs[i] = rewriter.add((*view)->op, view_inputs);
    }
  }
  rewriter.replace(node.outputs[0], rewriter.add(node.op, inputs));
}

}  // namespace

void prepare(Graph& graph, Evaluator evaluate) {
  Rewriter::run(graph, evaluate, [](Rewriter& rewriter, const Node& node) { join_projections(rewriter, node); });
}

}  // namespace oarlock::cuda
