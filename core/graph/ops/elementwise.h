// Operators that work element by element. Inputs broadcast by numpy's rule.
#pragma once

#include "core/base/dtype.h"
#include "core/graph/op.h"

namespace oarlock::op {

enum class UnaryKind : uint8_t {
  // Activations: those up to kLastActivation can be the epilogue of a Conv, ConvTranspose or MatMul.
  kIdentity,
  kClip,         // To [alpha, beta], which may be infinite; ReLU is [0, inf]. NaN stays NaN.
  kLeakyRelu,    // x < 0 ? alpha * x : x
  kHardSigmoid,  // clip(alpha * x + beta, 0, 1)
  kHardSwish,    // x * clip(alpha * x + beta, 0, 1)
  kSigmoid,
  kSwish,  // x * sigmoid(alpha * x)
  kTanh,
  kGelu,
  kGeluTanh,
  kLastActivation = kGeluTanh,

  kAbs,
  kNeg,
  kSign,
  kFloor,
  kCeil,
  kRound,  // Halves go to the even neighbour.
  kReciprocal,
  kSqrt,
  kExp,
  kLog,
  kErf,
  kSoftplus,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kNot,    // Logical on bool, bitwise on integers.
  kIsNan,  // Gives bool.
  kExpm1,
  kLog1p,
};

// Input: x.
struct Unary {
  static constexpr std::string_view kName = "Unary";
  UnaryKind kind = UnaryKind::kIdentity;
  float alpha = 0;
  float beta = 0;

  bool is_identity() const { return kind == UnaryKind::kIdentity; }
  bool is_activation() const { return kind <= UnaryKind::kLastActivation; }
  void infer(Inference& inference) const;
  friend bool operator==(const Unary&, const Unary&) = default;
};

enum class BinaryKind : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,  // Integers round towards zero.
  kMax,  // kMax and kMin give NaN if either input is NaN.
  kMin,
  kPRelu,     // a < 0 ? a * b : a
  kPow,       // The only one whose inputs may differ in type; the result has a's.
  kFloorMod,  // The sign of the divisor.
  kTruncMod,  // The sign of the dividend.
  kAnd,       // kAnd, kOr and kXor are logical on bool and bitwise on integers.
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kEqual,  // From here on the result is bool.
  kLess,
  kLessEqual,
};

// Inputs: a, b.
struct Binary {
  static constexpr std::string_view kName = "Binary";
  BinaryKind kind = BinaryKind::kAdd;

  bool is_comparison() const { return kind >= BinaryKind::kEqual; }
  void infer(Inference& inference) const;
};

// Input: x.
struct Cast {
  static constexpr std::string_view kName = "Cast";
  DType to = DType::kFloat32;
  void infer(Inference& inference) const;
};

// Inputs: condition, if_true, if_false.
struct Where {
  static constexpr std::string_view kName = "Where";
  void infer(Inference& inference) const;
};

std::string_view name_of(UnaryKind kind);
std::string_view name_of(BinaryKind kind);

}  // namespace oarlock::op
