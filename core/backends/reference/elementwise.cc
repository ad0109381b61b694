#include "core/graph/ops/elementwise.h"

#include <array>

#include "core/backends/reference/convert.h"
#include "core/backends/reference/kernel.h"
#include "core/backends/reference/scalar.h"
#include "core/backends/reference/strided.h"

namespace oarlock::reference {
namespace {

using op::BinaryKind;
using op::UnaryKind;

template <class Wide>
bool is_negative(Wide value) {
  if constexpr (std::is_signed_v<Wide>) return value < 0;
  return false;
}

// Results that need all 64 bits are computed exactly; the rest go through double.
template <class Integer>
Integer integer_unary(const op::Unary& op, Integer x, bool is_bool) {
  if (op.kind == UnaryKind::kNot) return is_bool ? Integer{x == 0} : ~x;
  if (op.kind == UnaryKind::kNeg || (op.kind == UnaryKind::kAbs && is_negative(x))) return subtract<Integer>(0, x);
  double result = apply_unary(op, static_cast<double>(x));
  if (result == static_cast<double>(x)) return x;
  Integer cut = 0;
  load(Tensor(DType::kFloat64, {}, &result), 0, 1, 1, &cut);
  return cut;
}

void unary(const op::Unary& op, const Call& call) {
  const Tensor& x = call.inputs[0];
  with_widest_type(x.dtype(), [&]<class Wide>(Wide) {
    std::array<Wide, kChunk> chunk;
    for (int64_t first = 0; first < count_of(x); first += kChunk) {
      const int64_t count = std::min(kChunk, count_of(x) - first);
      load(x, first, 1, count, chunk.data());
      for (Wide& value : std::span(chunk.data(), static_cast<size_t>(count))) {
        if constexpr (std::is_integral_v<Wide>) {
          value = integer_unary(op, value, x.dtype() == DType::kBool);
        } else {
          value = apply_unary(op, value);
        }
      }
      store(chunk.data(), count, call.outputs[0], first);
    }
  });
}

template <class Integer>
Integer integer_power(Integer base, Integer exponent) {
  if (is_negative(exponent) && multiply(base, base) != 1) return 0;
  Integer result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, base = multiply(base, base)) {
    if ((bits & 1) != 0) result = multiply(result, base);
  }
  return result;
}

template <class Wide>
Wide divide(BinaryKind kind, Wide a, Wide b) {
  Wide remainder = 0;
  if constexpr (std::is_integral_v<Wide>) {
    if (b == 0) fail(ErrorCode::kInvalidArgument, "integer division by zero");
    // The smallest integer divided by -1 would trap.
    if (is_negative(b) && add<Wide>(b, 1) == 0) return kind == BinaryKind::kDiv ? subtract<Wide>(0, a) : 0;
    if (kind == BinaryKind::kDiv) return a / b;
    remainder = a % b;
  } else {
    remainder = std::fmod(a, b);
    if (kind == BinaryKind::kFloorMod && remainder == 0) return std::copysign(remainder, b);
  }
  const bool moves = kind == BinaryKind::kFloorMod && remainder != 0 && is_negative(remainder) != is_negative(b);
  return moves ? remainder + b : remainder;
}

template <class Integer>
Integer bitwise(BinaryKind kind, Integer a, Integer b) {
  if (kind == BinaryKind::kAnd) return a & b;
  if (kind == BinaryKind::kOr) return a | b;
  if (kind == BinaryKind::kXor) return a ^ b;
  const bool all_gone = static_cast<uint64_t>(b) >= 64;
  if (kind == BinaryKind::kShiftLeft) return all_gone ? 0 : static_cast<Integer>(static_cast<uint64_t>(a) << b);
  return all_gone ? (is_negative(a) ? ~Integer{0} : 0) : a >> b;
}

// Replaces each a[i] by the result.
template <class Wide>
void combine(BinaryKind kind, Wide* a, const Wide* b, int64_t count) {
  const auto each = [&](auto function) {
    for (int64_t i = 0; i < count; ++i) a[i] = static_cast<Wide>(function(a[i], b[i]));
  };
  using enum BinaryKind;
  if constexpr (std::is_integral_v<Wide>) {
    if (kind == kPow) return each(integer_power<Wide>);
    if (kind >= kAnd && kind <= kShiftRight) return each([&](Wide x, Wide y) { return bitwise(kind, x, y); });
  } else {
    if (kind == kDiv) return each([](Wide x, Wide y) { return x / y; });
    if (kind == kPow) return each([](Wide x, Wide y) { return y == 2 ? x * x : std::pow(x, y); });
  }
  if (kind == kAdd) return each([](Wide x, Wide y) { return add(x, y); });
  if (kind == kSub) return each([](Wide x, Wide y) { return subtract(x, y); });
  if (kind == kMul) return each([](Wide x, Wide y) { return multiply(x, y); });
  if (kind == kMax) return each([](Wide x, Wide y) { return maximum(x, y); });
  if (kind == kMin) return each([](Wide x, Wide y) { return minimum(x, y); });
  if (kind == kPRelu) return each([](Wide x, Wide y) { return is_negative(x) ? multiply(x, y) : x; });
  if (kind == kEqual) return each([](Wide x, Wide y) { return x == y; });
  if (kind == kLess) return each([](Wide x, Wide y) { return x < y; });
  if (kind == kLessEqual) return each([](Wide x, Wide y) { return x <= y; });
  each([&](Wide x, Wide y) { return divide(kind, x, y); });
}

// Folding batch norms into weights is a sixth of some loads, so this case takes one pass.
void scale_rows(Rows& rows, const float* values, const float* factors, float* y) {
  constexpr int64_t kBlock = 8;  // Compilers vectorise a loop of known length.
  for (; !rows.done(); y += rows.length(), rows.next()) {
    const float* row = values + rows.offset(0);
    const float factor = factors[rows.offset(1)];
    int64_t i = 0;
    for (std::array<float, kBlock> block; i + kBlock <= rows.length(); i += kBlock) {
      for (int64_t k = 0; k < kBlock; ++k) block[k] = row[i + k] * factor;
      std::copy(block.begin(), block.end(), y + i);
    }
    for (; i < rows.length(); ++i) y[i] = row[i] * factor;
  }
}

void binary(const op::Binary& op, const Call& call) {
  const Tensor& a = call.inputs[0];
  const Tensor& b = call.inputs[1];
  const Tensor& y = call.outputs[0];
  const bool mixed = a.dtype() != b.dtype() && (is_float(a.dtype()) || is_float(b.dtype()));
  Rows rows(y.shape(), {broadcast_strides(a.shape(), y.shape()), broadcast_strides(b.shape(), y.shape())});
  if (op.kind == BinaryKind::kMul && !mixed && a.dtype() == DType::kFloat32 && rows.step(0) == 1 && rows.step(1) == 0) {
    return scale_rows(rows, a.data<float>(), b.data<float>(), y.data<float>());
  }
  with_wide_type(mixed ? DType::kFloat64 : a.dtype(), [&]<class Wide>(Wide) {
    std::array<Wide, kChunk> left;
    std::array<Wide, kChunk> right;
    for (int64_t written = 0; !rows.done(); rows.next()) {
      for (int64_t first = 0; first < rows.length(); first += kChunk) {
        const int64_t count = std::min(kChunk, rows.length() - first);
        load(a, rows.offset(0) + first * rows.step(0), rows.step(0), count, left.data());
        if (first == 0 || rows.step(1) != 0) load(b, rows.offset(1) + first, rows.step(1), count, right.data());
        combine(op.kind, left.data(), right.data(), count);
        store(left.data(), count, y, written);
        written += count;
      }
    }
  });
}

void cast(const op::Cast&, const Call& call) { convert_into(call.inputs[0], call.outputs[0]); }

template <size_t kSize>
void select(Rows& rows, const Call& call) {
  using Element = std::array<std::byte, kSize>;
  auto* y = call.outputs[0].data<Element>();
  for (; !rows.done(); rows.next()) {
    for (int64_t i = 0; i < rows.length(); ++i) {
      const size_t chosen = call.inputs[0].data<uint8_t>()[rows.offset(0) + i * rows.step(0)] != 0 ? 1 : 2;
      *y++ = call.inputs[chosen].data<Element>()[rows.offset(chosen) + i * rows.step(chosen)];
    }
  }
}

void where(const op::Where&, const Call& call) {
  const Shape& shape = call.outputs[0].shape();
  const auto strides = [&](size_t input) { return broadcast_strides(call.inputs[input].shape(), shape); };
  Rows rows(shape, {strides(0), strides(1), strides(2)});
  const size_t size = size_of(call.outputs[0].dtype());
  (size == 1 ? select<1> : size == 2 ? select<2> : size == 4 ? select<4> : select<8>)(rows, call);
}

constexpr std::array kKernels = {
    kKernel<op::Binary, binary>,
    kKernel<op::Cast, cast>,
    kKernel<op::Unary, unary>,
    kKernel<op::Where, where>,
};

}  // namespace

std::span<const Kernel> elementwise_kernels() { return kKernels; }

}  // namespace oarlock::reference
