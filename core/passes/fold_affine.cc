// Folds a constant scale or shift of each output channel, such as a batch norm or a separate bias, into the
// weights and bias of the product before it.
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

using op::BinaryKind;

// The constant as one number for each channel of `product`, or kNoValue if it varies in some other way.
ValueId per_channel(Rewriter& rewriter, ValueId constant, ValueId product) {
  const Tensor tensor = rewriter.constant_of(constant);
  const std::optional<Shape> shape = rewriter.type(product).shape;
  if (!tensor.defined() || !shape || shape->back() < 1 || tensor.rank() > shape->rank()) return kNoValue;
  const auto size = static_cast<int64_t>(tensor.size());
  if (size != 1 && (size != shape->back() || size != tensor.shape().back())) return kNoValue;
  const ValueId flat = rewriter.constant(tensor.reshaped({size}));
  return size == shape->back() ? flat : rewriter.add(op::Expand{}, {flat, rewriter.ints({shape->back()})});
}

// Multiplies or divides the weights of each output channel.
ValueId scale_weights(Rewriter& rewriter, const Node& product, BinaryKind kind, ValueId factors) {
  const Tensor weights = rewriter.constant_of(product.inputs[op::kWeightInput]);
  if (weights.size() == 0) return kNoValue;
  const Shape& shape = weights.shape();
  Shape view = {shape[0], shape.count(1, shape.rank())};
  Dims factor_view = {-1, 1};
  if (const auto* matmul = product.op.as<op::MatMul>()) {
    view = shape;
    if (!matmul->transpose_b) factor_view = {-1};
  } else if (const auto* transposed = product.op.as<op::ConvTranspose>()) {
    view = {transposed->groups, shape[0] / transposed->groups, shape[1], shape.count(2, shape.rank())};
    factor_view = {transposed->groups, 1, -1, 1};
  }
  const ValueId scaled =
      rewriter.binary(kind, rewriter.constant(weights.reshaped(view)), rewriter.reshape(factors, factor_view));
  return rewriter.reshape(scaled, shape);
}

bool try_fold(Rewriter& rewriter, const Node& node, BinaryKind kind, size_t side) {
  const Node* product = match_open_product(rewriter, node.inputs[side]);
  if (product == nullptr || product->input(op::kResidualInput) != kNoValue) return false;
  const ValueId bias = product->input(op::kBiasInput);
  if (bias != kNoValue && !rewriter.constant_of(bias).defined()) return false;
  const ValueId operand = per_channel(rewriter, node.inputs[1 - side], node.inputs[side]);
  if (operand == kNoValue) return false;

  std::vector<ValueId> inputs = {product->inputs[op::kDataInput], product->inputs[op::kWeightInput], kNoValue};
  if (bias != kNoValue) inputs[op::kBiasInput] = rewriter.binary(kind, bias, operand);
  if (kind == BinaryKind::kMul || kind == BinaryKind::kDiv) {
    inputs[op::kWeightInput] = scale_weights(rewriter, *product, kind, operand);
    if (inputs[op::kWeightInput] == kNoValue) return false;
  } else if (bias == kNoValue) {
    inputs[op::kBiasInput] = kind == BinaryKind::kAdd ? operand : rewriter.unary(op::UnaryKind::kNeg, operand);
  }
  rewriter.set_node_name(product->name);
  rewriter.replace(node.outputs[0], rewriter.add(product->op, inputs));
  return true;
}

}  // namespace

void fold_affine(Rewriter& rewriter, const Node& node) {
  const auto* binary = node.op.as<op::Binary>();
  if (binary == nullptr) return;
  const BinaryKind kind = binary->kind;
  const bool commutes = kind == BinaryKind::kAdd || kind == BinaryKind::kMul;
  if (!commutes && kind != BinaryKind::kSub && kind != BinaryKind::kDiv) return;
  if (!try_fold(rewriter, node, kind, 0) && commutes) try_fold(rewriter, node, kind, 1);
}

}  // namespace oarlock::passes
