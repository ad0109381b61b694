// The constant powers that norms, activations and LRN use become products and roots, which have vector kernels.
#include <cmath>

#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {

void expand_powers(Rewriter& rewriter, const Node& node) {
  const std::optional<WithScalar> found = match_power(rewriter, node.outputs[0]);
  if (!found || !is_float(rewriter.dtype(found->value))) return;
  const auto [x, exponent] = *found;

  const auto times = [&](ValueId a, ValueId b) { return rewriter.binary(op::BinaryKind::kMul, a, b); };
  const auto root = [&](ValueId a) { return rewriter.unary(op::UnaryKind::kSqrt, a); };
  const double magnitude = std::abs(exponent);
  ValueId power = x;
  if (magnitude == 2 || magnitude == 3) {
    power = magnitude == 2 ? times(x, x) : times(times(x, x), x);
  } else if (magnitude == 0.5 || magnitude == 0.75) {
    power = root(x);
    if (magnitude == 0.75) power = times(power, root(power));
  } else if (magnitude != 1) {
    return;
  }
  rewriter.replace(node.outputs[0], exponent < 0 ? rewriter.unary(op::UnaryKind::kReciprocal, power) : power);
}

}  // namespace oarlock::passes
