#include "core/graph/ops/elementwise.h"

#include <array>

#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

constexpr auto kUnaryNames = std::to_array<const char*>({
    "Identity",   "Clip",     "LeakyRelu", "HardSigmoid", "HardSwish", "Sigmoid",  "Swish", "Tanh",
    "Gelu",       "GeluTanh", "Abs",       "Neg",         "Sign",      "Floor",    "Ceil",  "Round",
    "Reciprocal", "Sqrt",     "Exp",       "Log",         "Erf",       "Softplus", "Sin",   "Cos",
    "Tan",        "Asin",     "Acos",      "Atan",        "Sinh",      "Cosh",     "Asinh", "Acosh",
    "Atanh",      "Not",      "IsNan",     "Expm1",       "Log1p",
});
static_assert(kUnaryNames.size() == static_cast<size_t>(UnaryKind::kLog1p) + 1);

constexpr auto kBinaryNames = std::to_array<const char*>({
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Max",
    "Min",
    "PRelu",
    "Pow",
    "FloorMod",
    "TruncMod",
    "And",
    "Or",
    "Xor",
    "ShiftLeft",
    "ShiftRight",
    "Equal",
    "Less",
    "LessEqual",
});
static_assert(kBinaryNames.size() == static_cast<size_t>(BinaryKind::kLessEqual) + 1);

}  // namespace

std::string_view name_of(UnaryKind kind) { return kUnaryNames[static_cast<size_t>(kind)]; }
std::string_view name_of(BinaryKind kind) { return kBinaryNames[static_cast<size_t>(kind)]; }

void Unary::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  const bool defined = kind == UnaryKind::kNot ? !is_float(x.dtype) : x.dtype != DType::kBool || is_identity();
  inference.require(defined, name_of(kind), " is not defined for ", x.dtype);
  inference.set_output(0, {kind == UnaryKind::kIsNan ? DType::kBool : x.dtype, x.shape});
}

void Binary::infer(Inference& inference) const {
  const TensorType& a = inference.input(0);
  const TensorType& b = inference.input(1);
  inference.require(a.dtype == b.dtype || kind == BinaryKind::kPow, name_of(kind), " needs inputs of one type, not ",
                    a.dtype, " and ", b.dtype);
  const bool bitwise = kind >= BinaryKind::kAnd && kind <= BinaryKind::kShiftRight;
  inference.require(!bitwise || !is_float(a.dtype), name_of(kind), " is not defined for ", a.dtype);
  inference.set_output(0, {is_comparison() ? DType::kBool : a.dtype, broadcast(a.shape, b.shape)});
}

void Cast::infer(Inference& inference) const { inference.set_output(0, {to, inference.input(0).shape}); }

void Where::infer(Inference& inference) const {
  const TensorType& condition = typed_input(inference, 0, DType::kBool);
  const TensorType& a = inference.input(1);
  const TensorType& b = typed_input(inference, 2, a.dtype);
  inference.set_output(0, {a.dtype, broadcast(condition.shape, broadcast(a.shape, b.shape))});
}

}  // namespace oarlock::op
