#include <array>
#include <limits>

#include "core/graph/formulas.h"
#include "core/import/onnx/operator_table.h"

namespace oarlock::onnx {
namespace {

using op::BinaryKind;
using op::UnaryKind;
using enum op::BinaryKind;
using enum op::UnaryKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <UnaryKind kKind>
Term unary(SourceNode& node) {
  return node.input(0).unary(kKind);
}

template <BinaryKind kKind>
Term binary(SourceNode& node) {
  return combine(kKind, node.input(0), node.input(1));
}

template <BinaryKind kKind>
Term swapped(SourceNode& node) {
  return combine(kKind, node.input(1), node.input(0));
}

template <BinaryKind kKind>
Term variadic(SourceNode& node) {
  Term result = node.input(0);
  for (size_t i = 1; i < node.inputs().size(); ++i) result = combine(kKind, result, node.input(i));
  return result;
}

Term mean(SourceNode& node) { return variadic<kAdd>(node) / node.inputs().size(); }
Term mod(SourceNode& node) { return node.flag("fmod") ? binary<kTruncMod>(node) : binary<kFloorMod>(node); }

Term bit_shift(SourceNode& node) {
  require(node.has("direction"), "attribute 'direction' is missing");
  return node.choice("direction", {"LEFT", "RIGHT"}) == 0 ? binary<kShiftLeft>(node) : binary<kShiftRight>(node);
}

Term identity(SourceNode& node) { return node.input(0); }

Term cast(SourceNode& node) {
  node.ignore({"saturate", "round_mode"});  // They concern only 8-bit floats.
  return node.input(0).cast(node.input(1) ? node.input(1).dtype() : node.dtype("to"));
}

Term select(SourceNode& node) { return where(node.input(0), node.input(1), node.input(2)); }

Term clip(SourceNode& node) {
  Term x = node.input(0);
  if (node.opset() < 11) return x.unary(kClip, node.real("min", -kInfinity), node.real("max", kInfinity));
  const std::optional<double> low = node.input(1) ? node.input(1).number() : -kInfinity;
  const std::optional<double> high = node.input(2) ? node.input(2).number() : kInfinity;
  if (low && high && *low <= *high && is_float(x.dtype()) && x.dtype() != DType::kFloat64) {
    return x.unary(kClip, static_cast<float>(*low), static_cast<float>(*high));
  }
  if (node.input(1)) x = larger(x, node.input(1).reshape(Dims()));
  return node.input(2) ? smaller(x, node.input(2).reshape(Dims())) : x;
}

Term relu(SourceNode& node) { return node.input(0).unary(kClip, 0, kInfinity); }
Term leaky_relu(SourceNode& node) { return node.input(0).unary(kLeakyRelu, node.real("alpha", 0.01F)); }
Term hard_swish(SourceNode& node) { return node.input(0).unary(kHardSwish, 1.0F / 6, 0.5F); }
Term swish(SourceNode& node) { return node.input(0).unary(kSwish, node.real("alpha", 1.0F)); }
Term swiglu(SourceNode& node) { return swish(node) * node.input(1); }
Term mish(SourceNode& node) { return node.input(0) * node.input(0).unary(kSoftplus).unary(kTanh); }
Term softsign(SourceNode& node) { return node.input(0) / (node.input(0).unary(kAbs) + 1); }

Term hard_sigmoid(SourceNode& node) {
  return node.input(0).unary(kHardSigmoid, node.real("alpha", 0.2F), node.real("beta", 0.5F));
}

UnaryKind gelu_kind(SourceNode& node) { return node.choice("approximate", {"none", "tanh"}) == 0 ? kGelu : kGeluTanh; }
Term gelu(SourceNode& node) { return node.input(0).unary(gelu_kind(node)); }

Term geglu(SourceNode& node) {
  return (node.input(0).widened().unary(gelu_kind(node)) * node.input(1).widened()).cast(node.input(0).dtype());
}

Term elu(SourceNode& node) { return exponential_unit(node.input(0), node.real("alpha", 1.0F), 1); }

Term celu(SourceNode& node) {
  const float alpha = node.real("alpha", 1.0F);
  return exponential_unit(node.input(0), alpha, alpha);
}

Term selu(SourceNode& node) {
  return exponential_unit(node.input(0), node.real("alpha", 1.67326319F), 1) * node.real("gamma", 1.05070102F);
}

Term thresholded_relu(SourceNode& node) {
  return where(less(node.real("alpha", 1.0F), node.input(0)), node.input(0), 0);
}

Term shrink(SourceNode& node) {
  const Term x = node.input(0).cast(is_float(node.input(0).dtype()) ? node.input(0).dtype() : DType::kFloat64);
  const float limit = node.real("lambd", 0.5F);
  const float bias = node.real("bias", 0.0F);
  const Term above = where(less(limit, x), x - bias, 0);
  return where(less(x, -limit), x + bias, above).cast(node.input(0).dtype());
}

Term is_inf(SourceNode& node) {
  constexpr float kNever = std::numeric_limits<float>::quiet_NaN();
  const Term positive = equal(node.input(0), node.flag("detect_positive", true) ? kInfinity : kNever);
  return positive.binary(kOr, equal(node.input(0), node.flag("detect_negative", true) ? -kInfinity : kNever));
}

Term dropout(SourceNode& node) {
  node.ignore({"ratio", "seed", "is_test"});
  const Term x = node.input(0);
  support(!node.input(2) || node.input(2).number() == 0.0 || node.input(1).number() == 0.0,
          "training mode is out of scope");
  if (node.wants(1)) node.set_output(1, x.scalar(1, node.opset() < 10 ? x.dtype() : DType::kBool).expand(x.shape()));
  return x;
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Abs", unary<kAbs>},
    {"Acos", unary<kAcos>},
    {"Acosh", unary<kAcosh>},
    {"Add", binary<kAdd>},
    {"And", binary<kAnd>},
    {"Asin", unary<kAsin>},
    {"Asinh", unary<kAsinh>},
    {"Atan", unary<kAtan>},
    {"Atanh", unary<kAtanh>},
    {"BitShift", bit_shift},
    {"BitwiseAnd", binary<kAnd>},
    {"BitwiseNot", unary<kNot>},
    {"BitwiseOr", binary<kOr>},
    {"BitwiseXor", binary<kXor>},
    {"Cast", cast},
    {"CastLike", cast},
    {"Ceil", unary<kCeil>},
    {"Celu", celu},
    {"Clip", clip},
    {"Cos", unary<kCos>},
    {"Cosh", unary<kCosh>},
    {"Div", binary<kDiv>},
    {"Dropout", dropout},
    {"Elu", elu},
    {"Equal", binary<kEqual>},
    {"Erf", unary<kErf>},
    {"Exp", unary<kExp>},
    {"Expm1", unary<kExpm1>},
    {"Floor", unary<kFloor>},
    {"GeGLU", geglu},
    {"Gelu", gelu},
    {"Greater", swapped<kLess>},
    {"GreaterOrEqual", swapped<kLessEqual>},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", hard_swish},
    {"Identity", identity},
    {"IsInf", is_inf},
    {"IsNaN", unary<kIsNan>},
    {"LeakyRelu", leaky_relu},
    {"Less", binary<kLess>},
    {"LessOrEqual", binary<kLessEqual>},
    {"Log", unary<kLog>},
    {"Log1p", unary<kLog1p>},
    {"Max", variadic<kMax>},
    {"Mean", mean},
    {"Min", variadic<kMin>},
    {"Mish", mish},
    {"Mod", mod},
    {"Mul", binary<kMul>},
    {"Neg", unary<kNeg>},
    {"Not", unary<kNot>},
    {"Or", binary<kOr>},
    {"PRelu", binary<kPRelu>},
    {"Pow", binary<kPow>},
    {"Reciprocal", unary<kReciprocal>},
    {"Relu", relu},
    {"Round", unary<kRound>},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", unary<kSigmoid>},
    {"Sign", unary<kSign>},
    {"Sin", unary<kSin>},
    {"Sinh", unary<kSinh>},
    {"Softplus", unary<kSoftplus>},
    {"Softsign", softsign},
    {"Sqrt", unary<kSqrt>},
    {"Sub", binary<kSub>},
    {"Sum", variadic<kAdd>},
    {"SwiGLU", swiglu},
    {"Swish", swish},
    {"Tan", unary<kTan>},
    {"Tanh", unary<kTanh>},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", select},
    {"Xor", binary<kXor>},
});

}  // namespace

std::span<const Operator> elementwise_operators() { return kOperators; }

}  // namespace oarlock::onnx
