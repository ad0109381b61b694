// The rarer functions of one element, composed from the common ones.
#include <cmath>
#include <numbers>

#include "core/graph/formulas.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using enum op::UnaryKind;

template <Term (*kFormula)(Call&, Term)>
void map(Call& call) {
  call.set_output("Out", kFormula(call, call.term("X")));
}

Term elu(Call& call, Term x) { return exponential_unit(x, call.real("alpha", 1)); }
Term celu(Call& call, Term x) { return exponential_unit(x, call.real("alpha", 1), call.real("alpha", 1)); }

Term selu(Call& call, Term x) {
  return exponential_unit(x, call.real("alpha", 1.6732632423543772)) * call.real("scale", 1.0507009873554805);
}

Term softplus(Call& call, Term x) {
  const double beta = call.real("beta", 1);
  return where(less(call.real("threshold", 20), x * beta), x, (x * beta).unary(kSoftplus) / beta);
}

Term soft_relu(Call& call, Term x) {
  const float limit = call.real32("threshold", 40);
  return x.unary(kClip, -limit, limit).unary(kSoftplus);
}

Term soft_shrink(Call& call, Term x) {
  const float limit = call.real32("lambda", 0.5F);
  return x - x.unary(kClip, -limit, limit);
}

Term softsign(Call&, Term x) { return x / (x.unary(kAbs) + 1); }
Term hard_shrink(Call& call, Term x) { return where(less(call.real("threshold", 0.5), x.unary(kAbs)), x, 0); }
Term tanh_shrink(Call&, Term x) { return x - x.unary(kTanh); }
Term thresholded(Call& call, Term x) { return where(less(call.real("threshold", 1), x), x, call.real("value", 0)); }
Term log_sigmoid(Call&, Term x) { return x.unary(kNeg).unary(kSoftplus).unary(kNeg); }
Term clipped_relu(Call& call, Term x) { return x.unary(kClip, 0, call.real32("Relu_clipped_coef", 6)); }
Term binary_log(Call&, Term x) { return x.unary(kLog) * std::numbers::log2e; }
Term decimal_log(Call&, Term x) { return x.unary(kLog) * std::numbers::log10e; }
Term increment(Call& call, Term x) { return x + call.real("step", 1); }
Term is_infinite(Call&, Term x) { return equal(x.unary(kAbs), INFINITY); }
Term is_finite(Call&, Term x) { return less(x.unary(kAbs), INFINITY); }

Term towards_zero(Call&, Term x) {
  return is_float(x.dtype()) ? where(less(x, 0), x.unary(kCeil), x.unary(kFloor)) : x;
}

Term logit(Call& call, Term x) {
  if (const float margin = call.real32("eps", 1e-6F); margin != 0) x = x.unary(kClip, margin, 1 - margin);
  return (x / (1 - x)).unary(kLog);
}

Term scaled_tanh(Call& call, Term x) {
  return (x * call.real("scale_a", 0.67)).unary(kTanh) * call.real("scale_b", 1.7159);
}

Term affine_power(Call& call, Term x) {
  return (x * call.real("scale", 1) + call.real("shift", 0)).binary(op::BinaryKind::kPow, call.real("power", 1));
}

Term axpy(Call& call, Term x) { return x * call.term("Scale").reshape({0, -1, 1, 1}) + call.term("Bias"); }

// Paddle 2 rounds halves away from zero. Paddle 3, which added the attribute, rounds them to even.
Term nearest(Call& call, Term x) {
  if (const double decimals = call.real("decimals", NAN); !std::isnan(decimals)) {
    return decimals == 0 ? x.unary(kRound) : (x * std::pow(10, decimals)).unary(kRound) / std::pow(10, decimals);
  }
  const Term even = x.unary(kRound);
  return where(equal((x - even).unary(kAbs), 0.5), x + x.unary(kSign) * 0.5, even);
}

constexpr Conversion kConversions[] = {
    {"elu", map<elu>},
    {"celu", map<celu>},
    {"selu", map<selu>},
    {"softplus", map<softplus>},
    {"soft_relu", map<soft_relu>},
    {"softshrink", map<soft_shrink>},
    {"softsign", map<softsign>},
    {"hard_shrink", map<hard_shrink>},
    {"tanh_shrink", map<tanh_shrink>},
    {"thresholded_relu", map<thresholded>},
    {"logsigmoid", map<log_sigmoid>},
    {"relu_clipped", map<clipped_relu>},
    {"log2", map<binary_log>},
    {"log10", map<decimal_log>},
    {"increment", map<increment>},
    {"isinf_v2", map<is_infinite>},
    {"isfinite_v2", map<is_finite>},
    {"stanh", map<scaled_tanh>},
    {"power", map<affine_power>},
    {"axpy", map<axpy>},
    {"trunc", map<towards_zero>},
    {"logit", map<logit>},
    {"round", map<nearest>},
};

}  // namespace

std::span<const Conversion> formula_conversions() { return kConversions; }

}  // namespace oarlock::paddle
