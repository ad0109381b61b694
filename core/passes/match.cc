#include "core/passes/match.h"

#include <cmath>

#include "core/graph/ops/linear.h"

namespace oarlock {
namespace {

// Input `index` of `node` as the scalar, and the other input as the value.
std::optional<WithScalar> split_scalar(const Rewriter& rewriter, const Node* node, size_t index) {
  if (node == nullptr) return std::nullopt;
  const std::optional<double> scalar = rewriter.scalar_of(node->inputs[index]);
  if (!scalar) return std::nullopt;
  const ValueId other = node->inputs[1 - index];
  const std::optional<Shape> shape = rewriter.type(other).shape;
  if (rewriter.rank(node->inputs[index]) > (shape ? shape->rank() : 0)) return std::nullopt;
  return WithScalar{other, *scalar};
}

std::optional<WithScalar> split_either(const Rewriter& rewriter, const Node* node) {
  const std::optional<WithScalar> found = split_scalar(rewriter, node, 1);
  return found ? found : split_scalar(rewriter, node, 0);
}

template <class T>
Op replace_activation(T product, const op::Unary& activation) {
  product.activation = activation;
  return product;
}

}  // namespace

const Node* match(const Rewriter& rewriter, ValueId value, op::UnaryKind kind) {
  const Node* node = rewriter.producer<op::Unary>(value);
  return node != nullptr && node->op.as<op::Unary>()->kind == kind ? node : nullptr;
}

const Node* match(const Rewriter& rewriter, ValueId value, op::BinaryKind kind) {
  const Node* node = rewriter.producer<op::Binary>(value);
  return node != nullptr && node->op.as<op::Binary>()->kind == kind ? node : nullptr;
}

std::optional<WithScalar> match_scaled(const Rewriter& rewriter, ValueId value) {
  const auto divided = split_scalar(rewriter, match(rewriter, value, op::BinaryKind::kDiv), 1);
  if (divided && divided->scalar != 0) return WithScalar{divided->value, 1 / divided->scalar};
  return split_either(rewriter, match(rewriter, value, op::BinaryKind::kMul));
}

std::optional<WithScalar> match_shifted(const Rewriter& rewriter, ValueId value) {
  const auto subtracted = split_scalar(rewriter, match(rewriter, value, op::BinaryKind::kSub), 1);
  if (subtracted) return WithScalar{subtracted->value, -subtracted->scalar};
  return split_either(rewriter, match(rewriter, value, op::BinaryKind::kAdd));
}

std::optional<WithScalar> match_leaky(const Rewriter& rewriter, ValueId value) {
  return split_scalar(rewriter, match(rewriter, value, op::BinaryKind::kPRelu), 1);
}

std::optional<WithScalar> match_power(const Rewriter& rewriter, ValueId value) {
  const Node* node = match(rewriter, value, op::BinaryKind::kPow);
  if (node == nullptr) return std::nullopt;
  // Unlike the other operators' operands, an exponent may be an integer.
  const Tensor exponent = rewriter.constant_of(node->inputs[1]);
  if (exponent.defined() && exponent.rank() == 0 && exponent.dtype() == DType::kInt64) {
    return WithScalar{node->inputs[0], static_cast<double>(*exponent.data<int64_t>())};
  }
  return split_scalar(rewriter, node, 1);
}

bool nearly_equal(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

const op::Unary* activation_of(const Op& op) {
  if (const auto* conv = op.as<op::Conv>()) return &conv->activation;
  if (const auto* conv = op.as<op::ConvTranspose>()) return &conv->activation;
  if (const auto* matmul = op.as<op::MatMul>()) return &matmul->activation;
  return nullptr;
}

Op with_activation(const Op& op, const op::Unary& activation) {
  if (const auto* conv = op.as<op::Conv>()) return replace_activation(*conv, activation);
  if (const auto* conv = op.as<op::ConvTranspose>()) return replace_activation(*conv, activation);
  return replace_activation(*op.as<op::MatMul>(), activation);
}

const Node* match_open_product(const Rewriter& rewriter, ValueId value) {
  const Node* node = rewriter.producer(value);
  if (node == nullptr || rewriter.uses(value) != 1 || !is_float(rewriter.dtype(value))) return nullptr;
  const op::Unary* activation = activation_of(node->op);
  return activation != nullptr && activation->is_identity() ? node : nullptr;
}

}  // namespace oarlock
