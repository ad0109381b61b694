#include "core/backends/cpu/kernels/elementwise.h"

#include <cmath>

#include "core/backends/cpu/kernels/simd.h"

// After simd.h, which selects the target.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

using op::BinaryKind;
using op::UnaryKind;

// erfc(x) for x >= 0, to 2e-7: formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Vec complementary_error(Vec x) {
  x = at_most(x, splat(10));
  const Vec t = hn::Div(splat(1), hn::MulAdd(x, splat(0.3275911F), splat(1)));
  Vec series = hn::MulAdd(splat(1.061405429F), t, splat(-1.453152027F));
  series = hn::MulAdd(series, t, splat(1.421413741F));
  series = hn::MulAdd(series, t, splat(-0.284496736F));
  series = hn::MulAdd(series, t, splat(0.254829592F));
  return hn::Mul(hn::Mul(series, t), exponential(hn::Neg(hn::Mul(x, x))));
}

// The normal distribution's tail beyond x >= 0, as a polynomial to the power of -16, which needs no exponential. It is
// fitted to 3e-8, and up to 6 to a relative 2e-4; rounding adds 1e-6 near 0.
HWY_INLINE Vec normal_tail(Vec x) {
  Vec root = hn::MulAdd(splat(1.84728307e-7F), x, splat(-1.49029881e-6F));
  OARLOCK_UNROLL
  for (const float term :
       {9.67921096e-6F, 4.75518173e-5F, 3.74246119e-5F, 0.00342795812F, 0.0220745113F, 0.0520754643F, 1.04427373F}) {
    root = hn::MulAdd(root, x, splat(term));
  }
  OARLOCK_UNROLL
  for (int squared = 0; squared < 4; ++squared) root = hn::Mul(root, root);
  const Vec tail = hn::Div(splat(1), root);
  // ARMv7's division needs a finite divisor.
  return HWY_ARCH_ARM_V7 ? hn::IfThenZeroElse(hn::Gt(x, splat(13)), tail) : tail;
}

HWY_INLINE Vec error_function(Vec x) {
  // Near 0 the subtraction cancels, so use the series there.
  const Vec square = hn::Mul(x, x);
  Vec series = hn::MulAdd(splat(1.0F / 216), square, splat(-1.0F / 42));
  series = hn::MulAdd(series, square, splat(0.1F));
  series = hn::MulAdd(series, square, splat(-1.0F / 3));
  series = hn::Mul(hn::MulAdd(series, square, splat(1)), hn::Mul(x, splat(1.128379167F)));
  const Vec closed = hn::CopySignToAbs(hn::Sub(splat(1), complementary_error(hn::Abs(x))), x);
  return hn::IfThenElse(hn::Lt(square, splat(0.16F)), series, closed);
}

// For a vector that has a lane outside the range where Highway's functions are accurate.
HWY_NOINLINE void apply_to_lanes(UnaryKind kind, float* lanes) {
  for (size_t i = 0; i < kLanes; ++i) {
    const float x = lanes[i];
    lanes[i] = kind == UnaryKind::kLog ? std::log(x) : kind == UnaryKind::kSin ? std::sin(x) : std::cos(x);
  }
}

template <UnaryKind kKind>
HWY_INLINE Vec transcendental(Vec x) {
  if constexpr (kKind == UnaryKind::kLog) {
    const auto is_normal = hn::And(hn::Ge(x, splat(std::numeric_limits<float>::min())), hn::Lt(x, splat(kInfinity)));
    if (hn::AllTrue(kFloats, is_normal)) return hn::Log(kFloats, x);
  } else if (hn::AllTrue(kFloats, hn::Lt(hn::Abs(x), splat(39000)))) {
    return kKind == UnaryKind::kSin ? hn::Sin(kFloats, x) : hn::Cos(kFloats, x);
  }
  float lanes[kLanes];
  store(x, lanes);
  apply_to_lanes(kKind, lanes);
  return load(lanes);
}

template <UnaryKind kKind>
HWY_INLINE Vec apply(Vec x, Vec alpha, Vec beta) {
  const Vec zero = hn::Zero(kFloats);
  switch (kKind) {
    case UnaryKind::kClip:
      return clip(x, alpha, beta);
    case UnaryKind::kLeakyRelu:
      return leaky_relu(x, alpha);
    case UnaryKind::kHardSigmoid:
      return hard_sigmoid(x, alpha, beta);
    case UnaryKind::kHardSwish:
      return hn::Mul(x, hard_sigmoid(x, alpha, beta));
    case UnaryKind::kSigmoid:
      return sigmoid(x);
    case UnaryKind::kSwish:
      return times_sigmoid(x, hn::Mul(x, alpha));
    case UnaryKind::kTanh:
      return hyperbolic_tangent(x);
    case UnaryKind::kGelu: {
      const Vec tail = normal_tail(hn::Abs(x));
      return hn::Mul(x, hn::IfThenElse(hn::Lt(x, zero), tail, hn::Sub(splat(1), tail)));
    }
    case UnaryKind::kGeluTanh:
      // (1 + tanh(u)) / 2 is sigmoid(2u).
      return times_sigmoid(x, hn::Mul(x, hn::MulAdd(hn::Mul(x, x), splat(0.0713548163F), splat(1.59576912F))));
    case UnaryKind::kAbs:
      return hn::Abs(x);
    case UnaryKind::kNeg:
      return hn::Neg(x);
    case UnaryKind::kSign:
      return hn::IfThenElse(hn::Gt(hn::Abs(x), zero), hn::CopySignToAbs(splat(1), x), x);
    case UnaryKind::kAtan:
      return hn::IfThenElse(hn::IsNaN(x), x, hn::Atan(kFloats, clip(x, splat(-1e30F), splat(1e30F))));
    case UnaryKind::kReciprocal:
      return hn::Div(splat(1), x);
    case UnaryKind::kSqrt:
      return hn::Sqrt(x);
    case UnaryKind::kExp: {
      // exponential() overflows a little early, so the top of the range is reached in two steps.
      const auto is_large = hn::Gt(x, splat(88));
      const Vec power = exponential(hn::IfThenElse(is_large, hn::Sub(x, splat(1)), x));
      return hn::IfThenElse(is_large, hn::Mul(power, splat(2.71828183F)), power);
    }
    case UnaryKind::kErf:
      return error_function(x);
    case UnaryKind::kFloor:
      return hn::Floor(x);
    case UnaryKind::kCeil:
      return hn::Ceil(x);
    case UnaryKind::kRound:
      return hn::Round(x);
    case UnaryKind::kSoftplus:
      return hn::Add(at_least(x, zero), hn::Log1p(kFloats, exponential(hn::Neg(hn::Abs(x)))));
    case UnaryKind::kLog:
      return transcendental<UnaryKind::kLog>(x);
    case UnaryKind::kSin:
      return transcendental<UnaryKind::kSin>(x);
    case UnaryKind::kCos:
      return transcendental<UnaryKind::kCos>(x);
    default:
      return x;
  }
}

template <UnaryKind kKind>
void unary_rows(const op::Unary& unary, InRows input, OutRows output, size_t rows, size_t columns) {
  const Vec alpha = splat(unary.alpha);
  const Vec beta = splat(unary.beta);
  for (size_t row = 0; row < rows; ++row) {
    const float* from = input.row(row);
    float* to = output.row(row);
    size_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) store(apply<kKind>(load(from + i), alpha, beta), to + i);
    if (i == columns) continue;
    const Part part(columns - i);
    part.store(apply<kKind>(part.load(from + i), alpha, beta), to + i);
  }
}

using UnaryRows = void (*)(const op::Unary&, InRows, OutRows, size_t, size_t);

template <UnaryKind... kKinds>
UnaryRows pick_unary(UnaryKind kind) {
  UnaryRows found = nullptr;
  ((found = kind == kKinds ? unary_rows<kKinds> : found), ...);
  return found;
}

UnaryRows find_unary(UnaryKind kind) {
  using enum UnaryKind;
  // ARMv7 has only estimates of these, which are wrong for zero and infinity.
  if (HWY_ARCH_ARM_V7 && (kind == kReciprocal || kind == kSqrt)) return nullptr;
  return pick_unary<kIdentity, kClip, kLeakyRelu, kHardSigmoid, kHardSwish, kSigmoid, kSwish, kTanh, kGelu, kGeluTanh,
                    kAbs, kNeg, kSign, kAtan, kReciprocal, kSqrt, kExp, kErf, kFloor, kCeil, kRound, kSoftplus, kLog,
                    kSin, kCos>(kind);
}

bool has_unary(UnaryKind kind) { return find_unary(kind) != nullptr; }

void unary(const op::Unary& unary, InRows input, OutRows output, size_t rows, size_t columns) {
  const bool is_flat = input.stride == columns && output.stride == columns;
  find_unary(unary.kind)(unary, input, output, is_flat ? 1 : rows, is_flat ? rows * columns : columns);
}

template <BinaryKind kKind>
HWY_INLINE Vec combine(Vec a, Vec b) {
  switch (kKind) {
    case BinaryKind::kAdd:
      return hn::Add(a, b);
    case BinaryKind::kSub:
      return hn::Sub(a, b);
    case BinaryKind::kMul:
      return hn::Mul(a, b);
    case BinaryKind::kDiv:
      return hn::Div(a, b);
    case BinaryKind::kMax:
      return maximum(a, b);
    case BinaryKind::kMin:
      return minimum(a, b);
    default:
      return leaky_relu(a, b);
  }
}

template <BinaryKind kKind, bool kSplatA, bool kSplatB>
void binary_rows(InRows a, InRows b, OutRows output, size_t rows, size_t columns) {
  const size_t whole = columns / kLanes * kLanes;
  const Part part(whole == columns ? kLanes : columns - whole);
  for (size_t row = 0; row < rows; ++row) {
    const float* x = a.row(row);
    const float* y = b.row(row);
    float* to = output.row(row);
    const Vec one_x = splat(kSplatA ? *x : 0);
    const Vec one_y = splat(kSplatB ? *y : 0);
    for (size_t i = 0; i < whole; i += kLanes) {
      store(combine<kKind>(kSplatA ? one_x : load(x + i), kSplatB ? one_y : load(y + i)), to + i);
    }
    if (whole == columns) continue;
    part.store(combine<kKind>(kSplatA ? one_x : part.load(x + whole), kSplatB ? one_y : part.load(y + whole)),
               to + whole);
  }
}

using BinaryRows = void (*)(InRows, InRows, OutRows, size_t, size_t);

template <BinaryKind kKind>
BinaryRows pick_operands(bool splat_a, bool splat_b) {
  if (splat_a) return splat_b ? binary_rows<kKind, true, true> : binary_rows<kKind, true, false>;
  return splat_b ? binary_rows<kKind, false, true> : binary_rows<kKind, false, false>;
}

template <BinaryKind... kKinds>
BinaryRows pick_binary(BinaryKind kind, bool splat_a, bool splat_b) {
  BinaryRows found = nullptr;
  ((found = kind == kKinds ? pick_operands<kKinds>(splat_a, splat_b) : found), ...);
  return found;
}

BinaryRows find_binary(BinaryKind kind, bool splat_a, bool splat_b) {
  using enum BinaryKind;
  if (HWY_ARCH_ARM_V7 && kind == kDiv) return nullptr;
  return pick_binary<kAdd, kSub, kMul, kDiv, kMax, kMin, kPRelu>(kind, splat_a, splat_b);
}

bool has_binary(BinaryKind kind) { return find_binary(kind, false, false) != nullptr; }

void binary(BinaryKind kind, const Operand& a, const Operand& b, OutRows output, size_t rows, size_t columns) {
  // A few channels would leave most of each vector empty, so kLanes pixels make one row, against as many copies of b.
  if (columns < kLanes && rows >= 4 * kLanes && !a.is_splat && !b.is_splat && a.rows.stride == columns &&
      b.rows.stride == 0 && output.stride == columns) {
    float copies[kLanes * kLanes];
    for (size_t i = 0; i < kLanes; ++i) store(Part(columns).load(b.rows.data), copies + i * columns);
    const size_t width = kLanes * columns;
    const BinaryRows combine_rows = find_binary(kind, false, false);
    combine_rows({a.rows.data, width}, {copies, 0}, {output.data, width}, rows / kLanes, width);
    const size_t done = rows / kLanes * kLanes;
    return combine_rows(a.rows.from(done), b.rows, output.from(done), rows - done, columns);
  }
  const bool is_flat = output.stride == columns && a.rows.stride == (a.is_splat ? 0 : columns) &&
                       b.rows.stride == (b.is_splat ? 0 : columns);
  find_binary(kind, a.is_splat, b.is_splat)(a.rows, b.rows, output, is_flat ? 1 : rows,
                                            is_flat ? rows * columns : columns);
}

void open_gates(float* gates, const float* input, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Part part = part_at(i, count);
    part.store(sigmoid(hn::Add(part.load(gates + i), part.load(input + i))), gates + i);
  }
}

void plain_lstm(float* gates, const float* input, float* cell, float* hidden, size_t units) {
  // In each pass the vectors do not wait for one another.
  open_gates(gates, input, 3 * units);
  for (size_t i = 0; i < units; i += kLanes) {
    const Part part = part_at(i, units);
    const Vec candidate =
        hyperbolic_tangent(hn::Add(part.load(gates + 3 * units + i), part.load(input + 3 * units + i)));
    const Vec kept = hn::Mul(part.load(cell + i), part.load(gates + 2 * units + i));
    part.store(hn::MulAdd(candidate, part.load(gates + i), kept), cell + i);
  }
  for (size_t i = 0; i < units; i += kLanes) {
    const Part part = part_at(i, units);
    part.store(hn::Mul(hyperbolic_tangent(part.load(cell + i)), part.load(gates + units + i)), hidden + i);
  }
}

void plain_gru(float* gates, const float* input, const float* reset_bias, float* hidden, size_t units) {
  open_gates(gates, input, 2 * units);
  for (size_t i = 0; i < units; i += kLanes) {
    const Part part = part_at(i, units);
    const Vec product = hn::Add(part.load(gates + 2 * units + i), part.load(reset_bias + i));
    const Vec candidate =
        hyperbolic_tangent(hn::MulAdd(product, part.load(gates + units + i), part.load(input + 2 * units + i)));
    part.store(hn::MulAdd(hn::Sub(part.load(hidden + i), candidate), part.load(gates + i), candidate), hidden + i);
  }
}

}  // namespace

const ElementwiseKernels kElementwise = {has_unary, has_binary, unary, binary, plain_lstm, plain_gru};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
