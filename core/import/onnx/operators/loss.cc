#include <array>

#include "core/graph/ops/indexing.h"
#include "core/import/onnx/operator_table.h"

namespace oarlock::onnx {
namespace {

Term weighted_loss(SourceNode& node, Term log_chances) {
  enum Reduction { kMean, kSum, kNone };
  const size_t reduction = node.choice("reduction", {"mean", "sum", "none"});
  const Term given = node.input(1).cast(DType::kInt64);
  const Term ignored = node.has("ignore_index") ? equal(given, given.ints({node.integer("ignore_index")}))
                                                : given.scalar(0, DType::kBool);
  const Term classes = where(ignored, 0, given);
  const Term picked = log_chances.apply(op::GatherElements{1}, {classes.unsqueeze({1})}).squeeze({1}).widened();
  const Term weights =
      node.input(2) ? node.input(2).gather(classes).widened() : picked.scalar(1).expand(classes.shape());
  const auto total = [&](Term x) { return where(ignored, 0, x).reduce(op::ReduceKind::kSum, {}, false); };
  const Term losses = (picked * weights).unary(op::UnaryKind::kNeg);
  const Term loss = reduction == kNone  ? where(ignored, 0, losses)
                    : reduction == kSum ? total(losses)
                                        : total(losses) / total(weights);
  return loss.cast(node.input(0).dtype());
}

Term negative_log_likelihood(SourceNode& node) { return weighted_loss(node, node.input(0)); }

Term softmax_cross_entropy(SourceNode& node) {
  const Term log_chances = node.input(0).widened().apply(op::Softmax{1, true});
  node.set_output(1, log_chances.cast(node.input(0).dtype()));
  return weighted_loss(node, log_chances);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"NegativeLogLikelihoodLoss", negative_log_likelihood},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy},
});

}  // namespace

std::span<const Operator> loss_operators() { return kOperators; }

}  // namespace oarlock::onnx
