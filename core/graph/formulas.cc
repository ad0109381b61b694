#include "core/graph/formulas.h"

#include "core/base/error.h"
#include "core/graph/ops/image.h"

namespace oarlock {

using op::UnaryKind;

Term exponential_unit(Term input, double alpha, double divisor) {
  const Term x = input.widened();
  const Term below = smaller(x, 0);
  const Term curve = (divisor == 1 ? below : below / divisor).unary(UnaryKind::kExp) - 1;
  return (larger(x, 0) + (alpha == 1 ? curve : curve * alpha)).cast(input.dtype());
}

Term tile(Term x, Term repeats) {
  repeats = x.ints({repeats});
  const int rank = repeats.static_count() == kUnknownDim
                       ? x.rank()
                       : static_cast<int>(std::min<int64_t>(repeats.static_count(), kMaxRank));
  if (x.type().shape && x.rank() != rank) fail(ErrorCode::kInvalidModel, "it needs a count for each axis");
  std::vector<Term> factors{x.ints({})};
  Dims added;
  for (int axis = 0; axis < rank; ++axis) {
    if (const Term factor = repeats.slice(0, axis, axis + 1); factor.number() != 1.0) {
      added.push_back(axis + added.rank());
      factors.push_back(factor);
    }
    factors.push_back(x.ints({1}));
  }
  return added.empty() ? x : x.unsqueeze(added).expand(join(factors, 0)).reshape(x.shape() * repeats);
}

Term local_response(Term x, int64_t radius, float bias, float alpha, float beta, bool even) {
  // Slices keep the channels innermost, where the sum is vectorised; a pool along them would not.
  constexpr int64_t kLargestRadius = 1024;
  if (radius < 0 || radius > kLargestRadius) fail(ErrorCode::kUnsupported, "a radius outside 0 to ", kLargestRadius);
  const auto margin = [&](int64_t size) { return x.scalar(0).expand(x.ints({x.sizes(0, 3), size})); };
  const int64_t span = 2 * radius + (even ? 1 : 0);
  const Term squares = join({margin(radius), x * x, margin(span - radius)}, 3);
  Term sum = squares.slice(3, span, INT64_MAX);
  for (int64_t first = 0; first < span; ++first) sum = sum + squares.slice(3, first, first - span);
  const Term base = sum * alpha + bias;
  if (beta != 0.5F && beta != 0.75F) return x * base.binary(op::BinaryKind::kPow, -beta);
  // The usual exponents need only square roots.
  const Term root = base.unary(UnaryKind::kSqrt);
  return x / (beta == 0.5F ? root : root * root.unary(UnaryKind::kSqrt));
}

}  // namespace oarlock
