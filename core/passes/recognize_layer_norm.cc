// Rebuilds layer normalisation from its pieces: (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) * scale + bias.
#include "core/graph/ops/reduction.h"
#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

using op::BinaryKind;
using op::UnaryKind;

struct Mean {
  ValueId of;
  int64_t axis;  // Negative: counted from the end.
  friend bool operator==(const Mean&, const Mean&) = default;
};

// A mean along one axis, which it keeps.
std::optional<Mean> match_mean(const Rewriter& rewriter, ValueId value) {
  const Node* node = rewriter.producer<op::Reduce>(value);
  if (node == nullptr) return std::nullopt;
  const op::Reduce& reduce = *node->op.as<op::Reduce>();
  const Tensor axes = rewriter.constant_of(node->input(1));
  if (reduce.kind != op::ReduceKind::kMean || !reduce.keep_dims || axes.size() != 1) return std::nullopt;
  const int64_t axis = axes.to_ints()[0];
  const std::optional<Shape> shape = rewriter.type(node->inputs[0]).shape;
  if (!shape) return axis == -1 ? std::optional(Mean{node->inputs[0], -1}) : std::nullopt;
  return Mean{node->inputs[0], normalize_axis(axis, shape->rank()) - shape->rank()};
}

// x - mean(x). Some exporters compute it twice, so it is compared by what it means.
std::optional<Mean> match_centred(const Rewriter& rewriter, ValueId value) {
  const Node* difference = match(rewriter, value, BinaryKind::kSub);
  const auto mean = difference != nullptr ? match_mean(rewriter, difference->inputs[1]) : std::nullopt;
  return mean && mean->of == difference->inputs[0] ? mean : std::nullopt;
}

// What `value` is the square of, or kNoValue.
ValueId match_square(const Rewriter& rewriter, ValueId value) {
  if (const auto power = match_power(rewriter, value)) return power->scalar == 2 ? power->value : kNoValue;
  const Node* product = match(rewriter, value, BinaryKind::kMul);
  return product != nullptr && product->inputs[0] == product->inputs[1] ? product->inputs[0] : kNoValue;
}

ValueId rebuild_quotient(Rewriter& rewriter, ValueId numerator, ValueId denominator) {
  const auto centred = match_centred(rewriter, numerator);
  const Node* root = match(rewriter, denominator, UnaryKind::kSqrt);
  const auto padded = centred && root != nullptr ? match_shifted(rewriter, root->inputs[0]) : std::nullopt;
  const auto variance = padded ? match_mean(rewriter, padded->value) : std::nullopt;
  if (!variance || variance->axis != centred->axis) return kNoValue;
  if (match_centred(rewriter, match_square(rewriter, variance->of)) != centred) return kNoValue;

  const op::LayerNorm norm{static_cast<float>(padded->scalar)};
  if (centred->axis == -1) return rewriter.add(norm, {centred->of});
  // Image models normalise their channels, which the other passes make the last axis.
  const int rank = rewriter.rank(centred->of);
  if (centred->axis + rank != 1) return kNoValue;
  return rewriter.to_channels_first(rewriter.add(norm, {rewriter.to_channels_last(centred->of, rank)}), rank);
}

// Makes a constant that follows the last axis the scale (slot 1) or the bias (slot 2) of the normalisation before it.
ValueId absorb(Rewriter& rewriter, ValueId normalized, ValueId factor, size_t slot) {
  const Node* norm = rewriter.sole_producer<op::LayerNorm>(normalized);
  const Tensor values = rewriter.constant_of(factor);
  if (norm == nullptr || norm->input(slot) != kNoValue || norm->input(2) != kNoValue || values.size() < 2)
    return kNoValue;
  const std::optional<Shape> shape = rewriter.type(normalized).shape;
  const int64_t length = values.shape().back();
  if (values.shape().count() != length || values.rank() > (shape ? shape->rank() : 1)) return kNoValue;
  if (shape && shape->back() != length && shape->back() != kUnknownDim) return kNoValue;
  std::vector<ValueId> inputs = {norm->inputs[0], norm->input(1), kNoValue};
  inputs[slot] = rewriter.constant(values.reshaped({length}));
  return rewriter.add(norm->op, inputs);
}

ValueId rebuild(Rewriter& rewriter, BinaryKind kind, ValueId a, ValueId b) {
  if (kind == BinaryKind::kDiv) return rebuild_quotient(rewriter, a, b);
  if (kind == BinaryKind::kAdd) return absorb(rewriter, a, b, 2);
  if (kind != BinaryKind::kMul) return kNoValue;
  const Node* reciprocal = match(rewriter, b, UnaryKind::kReciprocal);
  return reciprocal != nullptr ? rebuild_quotient(rewriter, a, reciprocal->inputs[0]) : absorb(rewriter, a, b, 1);
}

}  // namespace

void recognize_layer_norm(Rewriter& rewriter, const Node& node) {
  const auto* binary = node.op.as<op::Binary>();
  if (binary == nullptr || rewriter.dtype(node.outputs[0]) == DType::kFloat64) return;
  ValueId rebuilt = rebuild(rewriter, binary->kind, node.inputs[0], node.inputs[1]);
  if (rebuilt == kNoValue && binary->kind != BinaryKind::kDiv) {
    rebuilt = rebuild(rewriter, binary->kind, node.inputs[1], node.inputs[0]);
  }
  if (rebuilt != kNoValue) rewriter.replace(node.outputs[0], rebuilt);
}

}  // namespace oarlock::passes
