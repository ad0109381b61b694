#include "core/backends/reference/scalar.h"

#include <numbers>

namespace oarlock::reference {
namespace {

double clip(double x, double low, double high) { return minimum(maximum(x, low), high); }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

double apply_unary(const op::Unary& op, double x) {
  using enum op::UnaryKind;
  const double alpha = op.alpha;
  const double beta = op.beta;
  // clang-format off
  switch (op.kind) {
    case kIdentity:
    case kNot: return x;
    case kClip: return clip(x, alpha, beta);
    case kLeakyRelu: return x < 0 ? alpha * x : x;
    case kHardSigmoid: return clip(alpha * x + beta, 0, 1);
    case kHardSwish: return x * clip(alpha * x + beta, 0, 1);
    case kSigmoid: return sigmoid(x);
    case kSwish: return x * sigmoid(alpha * x);
    case kTanh: return std::tanh(x);
    case kGelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case kGeluTanh: return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
    case kAbs: return std::abs(x);
    case kNeg: return -x;
    case kSign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case kFloor: return std::floor(x);
    case kCeil: return std::ceil(x);
    case kRound: return std::nearbyint(x);
    case kReciprocal: return 1 / x;
    case kSqrt: return std::sqrt(x);
    case kExp: return std::exp(x);
    case kLog: return std::log(x);
    case kErf: return std::erf(x);
    case kSoftplus: return maximum(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case kSin: return std::sin(x);
    case kCos: return std::cos(x);
    case kTan: return std::tan(x);
    case kAsin: return std::asin(x);
    case kAcos: return std::acos(x);
    case kAtan: return std::atan(x);
    case kSinh: return std::sinh(x);
    case kCosh: return std::cosh(x);
    case kAsinh: return std::asinh(x);
    case kAcosh: return std::acosh(x);
    case kAtanh: return std::atanh(x);
    case kIsNan: return std::isnan(x) ? 1 : 0;
    case kExpm1: return std::expm1(x);
    case kLog1p: return std::log1p(x);
  }
  // clang-format on
  return x;
}

}  // namespace oarlock::reference
