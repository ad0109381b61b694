// Arithmetic, comparisons and activations.
#include <limits>
#include <numbers>

#include "core/graph/formulas.h"
#include "core/graph/ops/numeric.h"
#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

using enum op::BinaryKind;
using enum op::UnaryKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <op::UnaryKind kKind>
Term unary(Call& call) {
  return call.input(0).unary(kKind);
}

template <op::BinaryKind kKind, size_t kFirst = 0>
Term binary(Call& call) {
  const Term first = call.input(kFirst);
  return first.binary(kKind, call.input(1 - kFirst));
}

Term square(Term x) { return x * x; }

Term is_equal(Call& call) {
  support(call.flag("incompatible_shape_error", true), "incompatible_shape_error = false");
  return binary<kEqual>(call);
}

Term add_all(Call& call) {
  call.ignore({"shape"});
  Term sum;
  for (const Term& term : call.inputs()) sum = sum ? sum + term : term;
  return sum;
}

Term bias_add(Call& call) {
  const Term x = call.input(0);
  return x + (is_channels_first(call) ? call.input(1).along(x, 1) : call.input(1));
}

Term floor_divide(Call& call) {
  const Term a = call.input(0);
  const Term b = call.input(1);
  return is_float(a.dtype()) ? (a / b).unary(kFloor) : (a - a % b) / b;
}

Term truncate_divide(Call& call) {
  const Term ratio = binary<kDiv>(call);
  return is_float(ratio.dtype()) ? ratio.unary(kSign) * ratio.unary(kAbs).unary(kFloor) : ratio;
}

Term unless_zero(Term test, Term value) { return where(equal(test, 0), 0, value); }

Term arc_tangent(Call& call) {
  const Term y = call.input(0);
  const Term x = call.input(1);
  // The reciprocal tells -0 from 0.
  const auto is_negative = [](Term v) { return less(v + 1 / v, 0); };
  const Term angle = unless_zero(y, (y / x).unary(kAtan));
  return where(is_negative(x), angle + where(is_negative(y), -std::numbers::pi, y.scalar(std::numbers::pi)), angle);
}

Term relu(Call& call, float limit) {
  const Term x = call.input(0);
  if (is_float(x.dtype())) return x.unary(kClip, 0, limit);
  return limit == kInfinity ? larger(x, 0) : smaller(larger(x, 0), limit);
}

Term cast(Call& call) {
  call.ignore({"SrcT"});
  support(!call.flag("Truncate"), "Truncate");
  return call.input(0).cast(call.dtype("DstT"));
}

Term bitcast(Call& call) {
  const DType to = call.dtype("type");
  support(size_of(to) == size_of(call.input(0).dtype()), "types of different sizes");
  return call.input(0).apply(op::BitCast{to});
}

// A vector condition picks along the first axis.
Term select(Call& call) {
  Term condition = call.input(0);
  const Term x = call.input(1);
  if (condition.type().shape && condition.rank() != 1) return where(condition, x, call.input(2));
  const Term ones = x.shape().slice(0, condition.shape().size(0), INT64_MAX) * 0 + 1;
  condition = condition.has_rank(1) && x.type().shape ? condition.along(x, 0)
                                                      : condition.reshape(x.ints({condition.shape(), ones}));
  return where(condition, x, call.input(2));
}

Term cross(Call& call) {
  const auto turned = [&](size_t input, int64_t by) {
    return call.input(input).gather(call.input(0).ints({by, (by + 1) % 3, (by + 2) % 3}), -1);
  };
  return turned(0, 1) * turned(1, 2) - turned(0, 2) * turned(1, 1);
}

constexpr Conversion kConversions[] = {
    {"Abs", unary<kAbs>},
    {"AccumulateNV2", add_all},
    {"Acos", unary<kAcos>},
    {"Acosh", unary<kAcosh>},
    {"Add", binary<kAdd>},
    {"AddN", add_all},
    {"AddV2", binary<kAdd>},
    {"ApproximateEqual",
     [](Call& call) { return less(binary<kSub>(call).unary(kAbs), call.real("tolerance", 1e-5F)); }},
    {"Asin", unary<kAsin>},
    {"Asinh", unary<kAsinh>},
    {"Atan", unary<kAtan>},
    {"Atan2", arc_tangent},
    {"Atanh", unary<kAtanh>},
    {"BiasAdd", bias_add},
    {"BiasAddV1", bias_add},
    {"Bitcast", bitcast},
    {"BitwiseAnd", binary<kAnd>},
    {"BitwiseOr", binary<kOr>},
    {"BitwiseXor", binary<kXor>},
    {"Cast", cast},
    {"Ceil", unary<kCeil>},
    {"ClipByValue", [](Call& call) { return larger(smaller(call.input(0), call.input(2)), call.input(1)); }},
    {"Cos", unary<kCos>},
    {"Cosh", unary<kCosh>},
    {"Cross", cross},
    {"Div", binary<kDiv>},
    {"DivNoNan", [](Call& call) { return unless_zero(call.input(1), binary<kDiv>(call)); }},
    {"Elu", [](Call& call) { return exponential_unit(call.input(0), 1); }},
    {"Equal", is_equal},
    {"Erf", unary<kErf>},
    {"Erfc", [](Call& call) { return 1 - unary<kErf>(call); }},
    {"Exp", unary<kExp>},
    {"Expm1", unary<kExpm1>},
    {"Floor", unary<kFloor>},
    {"FloorDiv", floor_divide},
    {"FloorMod", binary<kFloorMod>},
    {"Greater", binary<kLess, 1>},
    {"GreaterEqual", binary<kLessEqual, 1>},
    {"Inv", unary<kReciprocal>},
    {"Invert", unary<kNot>},
    {"IsFinite", [](Call& call) { return less(unary<kAbs>(call), kInfinity); }},
    {"IsInf", [](Call& call) { return equal(unary<kAbs>(call), kInfinity); }},
    {"IsNan", unary<kIsNan>},
    {"LeakyRelu", [](Call& call) { return call.input(0).unary(kLeakyRelu, call.real("alpha", 0.2F)); }},
    {"Less", binary<kLess>},
    {"LessEqual", binary<kLessEqual>},
    {"Log", unary<kLog>},
    {"Log1p", unary<kLog1p>},
    {"LogicalAnd", binary<kAnd>},
    {"LogicalNot", unary<kNot>},
    {"LogicalOr", binary<kOr>},
    {"Maximum", binary<kMax>},
    {"Minimum", binary<kMin>},
    {"Mod", binary<kTruncMod>},
    {"Mul", binary<kMul>},
    {"MulNoNan", [](Call& call) { return unless_zero(call.input(1), binary<kMul>(call)); }},
    {"Neg", unary<kNeg>},
    {"NotEqual", [](Call& call) { return is_equal(call).unary(kNot); }},
    {"Pow", binary<kPow>},
    {"RealDiv", binary<kDiv>},
    {"Reciprocal", unary<kReciprocal>},
    {"Relu", [](Call& call) { return relu(call, kInfinity); }},
    {"Relu6", [](Call& call) { return relu(call, 6); }},
    {"Rint", unary<kRound>},
    {"Round", [](Call& call) { return is_float(call.input(0).dtype()) ? unary<kRound>(call) : call.input(0); }},
    {"Rsqrt", [](Call& call) { return unary<kSqrt>(call).unary(kReciprocal); }},
    {"Select", select},
    {"SelectV2", [](Call& call) { return where(call.input(0), call.input(1), call.input(2)); }},
    {"Selu", [](Call& call) { return exponential_unit(call.input(0), 1.6732632423543772) * 1.0507009873554805; }},
    {"Sigmoid", unary<kSigmoid>},
    {"Sign", unary<kSign>},
    {"Sin", unary<kSin>},
    {"Sinh", unary<kSinh>},
    {"Softplus", unary<kSoftplus>},
    {"Softsign", [](Call& call) { return call.input(0) / (unary<kAbs>(call) + 1); }},
    {"Sqrt", unary<kSqrt>},
    {"Square", [](Call& call) { return square(call.input(0)); }},
    {"SquaredDifference", [](Call& call) { return square(binary<kSub>(call)); }},
    {"Sub", binary<kSub>},
    {"Tan", unary<kTan>},
    {"Tanh", unary<kTanh>},
    {"TruncateDiv", truncate_divide},
    {"TruncateMod", binary<kTruncMod>},
    {"Xdivy", [](Call& call) { return unless_zero(call.input(0), binary<kDiv>(call)); }},
    {"Xlog1py", [](Call& call) { return unless_zero(call.input(0), call.input(0) * call.input(1).unary(kLog1p)); }},
    {"Xlogy", [](Call& call) { return unless_zero(call.input(0), call.input(0) * call.input(1).unary(kLog)); }},
};

}  // namespace

std::span<const Conversion> elementwise_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
