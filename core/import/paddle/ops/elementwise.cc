// Activations and arithmetic.
#include <limits>
#include <utility>

#include "core/graph/ops/movement.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using enum op::UnaryKind;
using enum op::BinaryKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

void apply(Call& call, Builder& builder, op::UnaryKind kind, float alpha = 0, float beta = 0) {
  call.set_output("Out", builder.unary(kind, call.input("X"), alpha, beta));
}

template <op::UnaryKind kKind>
void unary(Call& call, Builder& builder) {
  apply(call, builder, kKind);
}

void relu(Call& call, Builder& builder) { apply(call, builder, kClip, 0, kInfinity); }
void relu6(Call& call, Builder& builder) { apply(call, builder, kClip, 0, call.real32("threshold", 6)); }
void leaky_relu(Call& call, Builder& builder) { apply(call, builder, kLeakyRelu, call.real32("alpha", 0.02F)); }
void swish(Call& call, Builder& builder) { apply(call, builder, kSwish, call.real32("beta", 1)); }
void gelu(Call& call, Builder& builder) { apply(call, builder, call.flag("approximate") ? kGeluTanh : kGelu); }

void bounded_relu(Call& call, Builder& builder) {
  apply(call, builder, kClip, call.real32("t_min", 0), call.real32("t_max", 24));
}

void hard_sigmoid(Call& call, Builder& builder) {
  apply(call, builder, kHardSigmoid, call.real32("slope", 0.2F), call.real32("offset", 0.5F));
}

// x * clip(x + offset, 0, threshold) / scale
void hard_swish(Call& call, Builder& builder) {
  const float threshold = call.real32("threshold", 6);
  const float scale = call.real32("scale", 6);
  Call::require(threshold > 0, "its threshold must be positive");
  ValueId y = builder.unary(kHardSwish, call.input("X"), 1 / threshold, call.real32("offset", 3) / threshold);
  if (scale != threshold) y = builder.binary(kMul, y, builder.scalar(threshold / scale, builder.dtype(y)));
  call.set_output("Out", y);
}

void mish(Call& call, Builder& builder) {
  // Above the threshold Paddle takes softplus(x) as x. From its default up, that is below float32's rounding.
  if (const double threshold = call.real("threshold", 20); threshold < 20) Call::unsupported("a threshold below 20");
  const ValueId x = call.input("X");
  call.set_output("Out", builder.binary(kMul, x, builder.unary(kTanh, builder.unary(kSoftplus, x))));
}

void prelu(Call& call, Builder& builder) {
  const std::string_view mode = call.text("mode", "all");
  const bool is_last = is_channels_last(call, "data_format");
  const ValueId x = mode == "channel" ? call.ranked_input("X") : call.input("X");
  ValueId slopes = call.input("Alpha");
  if (mode == "all") {
    slopes = builder.reshape(slopes, {});
  } else if (mode == "channel") {
    Call::require(builder.rank(x) >= 2, "its input must have a channel axis");
    Dims shape = Dims::filled(is_last ? 1 : builder.rank(x) - 1, 1);
    shape[0] = -1;
    slopes = builder.reshape(slopes, shape);
  } else if (mode != "element") {
    Call::unsupported("the mode ", quote(mode));
  }
  call.set_output("Out", builder.binary(kPRelu, x, slopes));
}

void clip(Call& call, Builder& builder) {
  const ValueId x = call.input("X");
  const DType dtype = builder.dtype(x);
  const ValueId low = call.scalar("min", "Min", -kInfinity, dtype);
  const ValueId high = call.scalar("max", "Max", kInfinity, dtype);
  const Tensor known_low = builder.constant_of(low);
  const Tensor known_high = builder.constant_of(high);
  if (dtype == DType::kFloat32 && known_low.defined() && known_high.defined()) {
    apply(call, builder, kClip, *known_low.data<float>(), *known_high.data<float>());
  } else {
    call.set_output("Out", builder.binary(kMin, builder.binary(kMax, x, low), high));
  }
}

void scale(Call& call, Builder& builder) {
  ValueId y = call.input("X");
  const DType dtype = builder.dtype(y);
  const double bias = call.real("bias", 0);
  const bool is_bias_last = call.flag("bias_after_scale", true);
  const ValueId factor = call.scalar("scale", "ScaleTensor", 1, dtype);
  // Saved models end with a scaling by one.
  const Tensor known = builder.constant_of(builder.cast(factor, DType::kFloat64));
  if (bias != 0 && !is_bias_last) y = builder.binary(kAdd, y, builder.scalar(bias, dtype));
  if (!known.defined() || *known.data<double>() != 1) y = builder.binary(kMul, y, factor);
  if (bias != 0 && is_bias_last) y = builder.binary(kAdd, y, builder.scalar(bias, dtype));
  call.set_output("Out", y);
}

void dropout(Call& call, Builder& builder) {
  ValueId y = call.input("X");
  const double kept = 1 - call.real("dropout_prob", 0.5);
  if (call.text("dropout_implementation", "downgrade_in_infer") != "upscale_in_train" && kept != 1) {
    y = builder.binary(kMul, y, builder.scalar(kept, builder.dtype(y)));
  }
  call.ignore({"Seed"});
  call.set_output("Out", y);
}

void power(Call& call, Builder& builder) {
  const ValueId x = call.input("X");
  call.set_output("Out", builder.binary(kPow, x, call.scalar("factor", "FactorTensor", 1, builder.dtype(x))));
}

void square(Call& call, Builder& builder) {
  call.set_output("Out", builder.binary(kMul, call.input("X"), call.input("X")));
}

void reciprocal_root(Call& call, Builder& builder) {
  call.set_output("Out", builder.unary(kReciprocal, builder.unary(kSqrt, call.input("X"))));
}

void cast(Call& call, Builder& builder) {
  call.ignore({"in_dtype"});
  call.set_output("Out", builder.cast(call.input("X"), call.dtype("out_dtype", DType::kFloat32)));
}

// X and Y, ready for numpy's broadcasting. Paddle lines the one with fewer axes up with `axis` of the other.
std::pair<ValueId, ValueId> aligned_operands(Call& call, Builder& builder) {
  int64_t axis = call.integer("axis", -1);
  if (axis == -1) return {call.input("X"), call.input("Y")};
  ValueId x = call.ranked_input("X");
  ValueId y = call.ranked_input("Y");
  const int difference = std::abs(builder.rank(x) - builder.rank(y));
  if (difference == 0) return {x, y};
  if (axis < 0) axis += difference + 1;
  ValueId& shorter = builder.rank(x) < builder.rank(y) ? x : y;
  const int rank = builder.rank(shorter);
  Call::require(axis >= 0 && axis < rank + difference, "its axis is out of range");
  // Fluid allows trailing axes of size 1 to hang over the end.
  const int target = rank + difference - static_cast<int>(axis);
  Dims trailing;
  for (int i = std::min(rank, target); i < std::max(rank, target); ++i) trailing.push_back(i);
  if (!trailing.empty()) {
    shorter =
        builder.add(target > rank ? Op(op::Unsqueeze{}) : Op(op::Squeeze{}), {shorter, builder.ints(trailing.span())});
  }
  return {x, y};
}

template <op::BinaryKind kKind>
void binary(Call& call, Builder& builder) {
  const auto [x, y] = aligned_operands(call, builder);
  call.set_output("Out", builder.binary(kKind, x, y));
}

template <op::BinaryKind kKind>
void swapped_binary(Call& call, Builder& builder) {
  const auto [x, y] = aligned_operands(call, builder);
  call.set_output("Out", builder.binary(kKind, y, x));
}

void not_equal(Call& call, Builder& builder) {
  const auto [x, y] = aligned_operands(call, builder);
  call.set_output("Out", builder.unary(kNot, builder.binary(kEqual, x, y)));
}

template <op::BinaryKind kKind>
void logical(Call& call) {
  call.set_output("Out", call.term("X").cast(DType::kBool).binary(kKind, call.term("Y").cast(DType::kBool)));
}

void logical_not(Call& call) { call.set_output("Out", call.term("X").cast(DType::kBool).unary(kNot)); }

template <op::BinaryKind kKind>
void activated_binary(Call& call, Builder& builder) {
  const auto [x, y] = aligned_operands(call, builder);
  const ValueId z = builder.binary(kKind, x, y);
  const size_t kind = call.choice("act_type", {"relu", "tanh", "sigmoid"});
  call.set_output("Out", kind == 0 ? builder.relu(z) : builder.unary(kind == 1 ? kTanh : kSigmoid, z));
}

void floor_divide(Call& call, Builder& builder) {
  const auto [x, y] = aligned_operands(call, builder);
  call.set_output("Out", builder.binary(kDiv, builder.binary(kSub, x, builder.binary(kFloorMod, x, y)), y));
}

void sum(Call& call, Builder& builder) {
  const std::vector<ValueId> terms = call.inputs("X");
  Call::require(!terms.empty(), "it has no inputs");
  ValueId total = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) total = builder.binary(kAdd, total, terms[i]);
  call.set_output("Out", total);
}

void where(Call& call, Builder& builder) {
  call.set_output("Out", builder.add(op::Where{}, {call.input("Condition"), call.input("X"), call.input("Y")}));
}

constexpr Conversion kConversions[] = {
    {"relu", relu},
    {"relu6", relu6},
    {"brelu", bounded_relu},
    {"leaky_relu", leaky_relu},
    {"prelu", prelu},
    {"hard_sigmoid", hard_sigmoid},
    {"hard_swish", hard_swish},
    {"swish", swish},
    {"silu", swish},
    {"mish", mish},
    {"gelu", gelu},
    {"sigmoid", unary<kSigmoid>},
    {"tanh", unary<kTanh>},
    {"abs", unary<kAbs>},
    {"ceil", unary<kCeil>},
    {"floor", unary<kFloor>},
    {"cos", unary<kCos>},
    {"sin", unary<kSin>},
    {"erf", unary<kErf>},
    {"exp", unary<kExp>},
    {"log", unary<kLog>},
    {"reciprocal", unary<kReciprocal>},
    {"sign", unary<kSign>},
    {"tan", unary<kTan>},
    {"asin", unary<kAsin>},
    {"acos", unary<kAcos>},
    {"atan", unary<kAtan>},
    {"sinh", unary<kSinh>},
    {"cosh", unary<kCosh>},
    {"asinh", unary<kAsinh>},
    {"acosh", unary<kAcosh>},
    {"atanh", unary<kAtanh>},
    {"expm1", unary<kExpm1>},
    {"log1p", unary<kLog1p>},
    {"negative", unary<kNeg>},
    {"isnan_v2", unary<kIsNan>},
    {"sqrt", unary<kSqrt>},
    {"rsqrt", reciprocal_root},
    {"square", square},
    {"pow", power},
    {"clip", clip},
    {"scale", scale},
    {"dropout", dropout},
    {"cast", cast},
    {"elementwise_add", binary<kAdd>},
    {"elementwise_sub", binary<kSub>},
    {"elementwise_mul", binary<kMul>},
    {"elementwise_div", binary<kDiv>},
    {"elementwise_max", binary<kMax>},
    {"elementwise_min", binary<kMin>},
    {"elementwise_pow", binary<kPow>},
    {"elementwise_mod", binary<kFloorMod>},
    {"elementwise_floordiv", floor_divide},
    {"less_than", binary<kLess>},
    {"less_equal", binary<kLessEqual>},
    {"greater_than", swapped_binary<kLess>},
    {"greater_equal", swapped_binary<kLessEqual>},
    {"equal", binary<kEqual>},
    {"not_equal", not_equal},
    {"logical_not", logical_not},
    {"bitwise_not", unary<kNot>},
    {"logical_and", logical<kAnd>},
    {"logical_or", logical<kOr>},
    {"logical_xor", logical<kXor>},
    {"bitwise_and", binary<kAnd>},
    {"bitwise_or", binary<kOr>},
    {"bitwise_xor", binary<kXor>},
    {"fusion_elementwise_add_activation", activated_binary<kAdd>},
    {"fusion_elementwise_sub_activation", activated_binary<kSub>},
    {"fusion_elementwise_mul_activation", activated_binary<kMul>},
    {"fusion_elementwise_div_activation", activated_binary<kDiv>},
    {"fusion_elementwise_max_activation", activated_binary<kMax>},
    {"fusion_elementwise_min_activation", activated_binary<kMin>},
    {"sum", sum},
    {"where", where},
};

}  // namespace

std::span<const Conversion> elementwise_conversions() { return kConversions; }

}  // namespace oarlock::paddle
