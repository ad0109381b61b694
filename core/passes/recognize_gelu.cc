// Rebuilds GELU from its pieces: x / 2 * (1 + erf(x / sqrt(2))), or the same with
// tanh(sqrt(2 / pi) * (x + 0.044715 x^3)). Exporters order and group the factors in many ways.
#include <algorithm>
#include <array>
#include <numbers>

#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

using op::BinaryKind;
using op::UnaryKind;

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

constexpr double kTanhSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr Cubic kErfArgument = {0, 1 / std::numbers::sqrt2, 0, 0};
constexpr Cubic kTanhArgument = {0, kTanhSlope, 0, 0.044715 * kTanhSlope};
constexpr int kMaxDepth = 6;

std::optional<Cubic> multiply(const std::optional<Cubic>& a, const std::optional<Cubic>& b) {
  if (!a || !b) return std::nullopt;
  Cubic product{};
  for (size_t i = 0; i < product.size(); ++i) {
    for (size_t j = 0; j < product.size(); ++j) {
      const double term = (*a)[i] * (*b)[j];
      if (term == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += term;
    }
  }
  return product;
}

std::optional<Cubic> add(std::optional<Cubic> a, const std::optional<Cubic>& b) {
  if (!a || !b) return std::nullopt;
  for (size_t i = 0; i < a->size(); ++i) (*a)[i] += (*b)[i];
  return a;
}

// `value` as a polynomial in x.
std::optional<Cubic> expand(const Rewriter& rewriter, ValueId value, ValueId x, int depth = kMaxDepth) {
  if (value == x) return Cubic{0, 1};
  if (depth == 0) return std::nullopt;
  const auto inner = [&](ValueId part) { return expand(rewriter, part, x, depth - 1); };
  if (const auto scaled = match_scaled(rewriter, value)) return multiply(inner(scaled->value), Cubic{scaled->scalar});
  if (const auto shifted = match_shifted(rewriter, value)) return add(inner(shifted->value), Cubic{shifted->scalar});
  if (const auto power = match_power(rewriter, value); power && (power->scalar == 2 || power->scalar == 3)) {
    const auto base = inner(power->value);
    return multiply(multiply(base, base), power->scalar == 3 ? base : Cubic{1});
  }
  if (const Node* sum = match(rewriter, value, BinaryKind::kAdd))
    return add(inner(sum->inputs[0]), inner(sum->inputs[1]));
  const Node* product = match(rewriter, value, BinaryKind::kMul);
  return product != nullptr ? multiply(inner(product->inputs[0]), inner(product->inputs[1])) : std::nullopt;
}

bool equals(const std::optional<Cubic>& found, const Cubic& wanted) {
  return found && std::ranges::equal(*found, wanted, nearly_equal);
}

// The erf or tanh that `gate` is a straight line of, or null.
const Node* find_curve(const Rewriter& rewriter, ValueId gate) {
  for (int step = 0; step < 2; ++step) {
    auto inner = match_scaled(rewriter, gate);
    if (!inner) inner = match_shifted(rewriter, gate);
    if (inner) gate = inner->value;
  }
  const Node* erf = match(rewriter, gate, UnaryKind::kErf);
  return erf != nullptr ? erf : match(rewriter, gate, UnaryKind::kTanh);
}

// x * gate * scale
ValueId rebuild(Rewriter& rewriter, ValueId x, ValueId gate, double scale) {
  const Node* curve = find_curve(rewriter, gate);
  if (curve == nullptr || !equals(multiply(expand(rewriter, gate, curve->outputs[0]), Cubic{scale}), {0.5, 0.5})) {
    return kNoValue;
  }
  const bool is_erf = curve->op.as<op::Unary>()->kind == UnaryKind::kErf;
  if (!equals(expand(rewriter, curve->inputs[0], x), is_erf ? kErfArgument : kTanhArgument)) return kNoValue;
  return rewriter.unary(is_erf ? UnaryKind::kGelu : UnaryKind::kGeluTanh, x);
}

}  // namespace

void recognize_gelu(Rewriter& rewriter, const Node& node) {
  const ValueId output = node.outputs[0];
  // In float64, constants that are nearly right would show.
  if (!node.op.is<op::Binary>() || rewriter.dtype(output) == DType::kFloat64) return;
  const WithScalar whole = match_scaled(rewriter, output).value_or(WithScalar{output, 1});
  const Node* product = match(rewriter, whole.value, BinaryKind::kMul);
  for (size_t side = 0; product != nullptr && side < 2; ++side) {
    const ValueId factor = product->inputs[side];
    const ValueId gate = product->inputs[1 - side];
    ValueId rebuilt = rebuild(rewriter, factor, gate, whole.scalar);
    if (const auto halved = match_scaled(rewriter, factor); halved && rebuilt == kNoValue) {
      rebuilt = rebuild(rewriter, halved->value, gate, whole.scalar * halved->scalar);
    }
    if (rebuilt != kNoValue) return rewriter.replace(output, rebuilt);
  }
}

}  // namespace oarlock::passes
