// What every kernel file shares: the vector type, and arithmetic on it. Only kernel files include this.
#pragma once

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <limits>

#include "core/graph/ops/elementwise.h"

// Registers hold an array of vectors only if every loop over it is unrolled.
#define OARLOCK_UNROLL HWY_UNROLL(32)

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Bits = hn::RebindToUnsigned<Floats>;
using Vec = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr Ints kInts;
inline constexpr size_t kLanes = hn::MaxLanes(kFloats);
inline constexpr size_t kRegisters = HWY_ARCH_X86_32 ? 8 : (HWY_ARCH_ARM_A64 || kLanes == 16 ? 32 : 16);
// Whether a partial vector costs no more to load and store than a whole one.
inline constexpr bool kHasCheapMasks = kLanes == 16;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vec vector, float* to) { hn::StoreU(vector, kFloats, to); }

// As a float, a word of integers might be altered on the way.
HWY_INLINE Vec splat_bits(const float* from) {
  uint32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return hn::BitCast(kFloats, hn::Set(Bits(), word));
}

// The address need not be valid.
HWY_INLINE void prefetch_to_l2(uintptr_t address) {
  const auto* pointer = reinterpret_cast<const char*>(address);
#if HWY_ARCH_X86
  _mm_prefetch(pointer, _MM_HINT_T1);
#else
  hwy::Prefetch(pointer);
#endif
}

// Stores fewer lanes than the vector has. AVX2's masked store would take AMD's processors about twenty cycles.
template <class Tag>
HWY_INLINE void store_in_pieces(Tag /*tag*/, hn::Vec<Tag> vector, hn::TFromD<Tag>* to, size_t count) {
  const hn::Half<Tag> half;
  if constexpr (hn::MaxLanes(Tag()) == 2) {
    hn::StoreU(hn::LowerHalf(half, vector), half, to);
  } else {
    constexpr size_t kHalf = hn::MaxLanes(half);
    auto rest = hn::LowerHalf(half, vector);
    if (count >= kHalf) {
      hn::StoreU(rest, half, to);
      if (count == kHalf) return;
      rest = hn::UpperHalf(half, vector);
      to += kHalf;
    }
    store_in_pieces(half, rest, to, count % kHalf);
  }
}

// The first `count` lanes of a vector, where 0 < count <= kLanes. The others load as zero and are not stored.
class Part {
 public:
  HWY_INLINE explicit Part(size_t count) : mask_(hn::FirstN(kFloats, count)), count_(count) {}

  HWY_INLINE Vec load(const float* from) const {
    if constexpr (kHasCheapMasks) return hn::MaskedLoad(mask_, kFloats, from);
    return HWY_LIKELY(count_ == kLanes) ? hn::LoadU(kFloats, from) : hn::LoadN(kFloats, from, count_);
  }
  HWY_INLINE void store(Vec vector, float* to) const {
    if constexpr (kHasCheapMasks) {
      hn::BlendedStore(vector, mask_, kFloats, to);
    } else if (HWY_LIKELY(count_ == kLanes)) {
      hn::StoreU(vector, kFloats, to);
    } else {
      store_in_pieces(kFloats, vector, to, count_);
    }
  }
  HWY_INLINE Vec select(Vec inside, Vec outside) const { return hn::IfThenElse(mask_, inside, outside); }

 private:
  hn::Mask<Floats> mask_;
  size_t count_;
};

// The part of the vector at `start` that lies in a row of `length`.
HWY_INLINE Part part_at(size_t start, size_t length) { return Part(std::min(kLanes, length - start)); }

// Without cheap masks, it is quicker for a row's last vector to overlap the one before than to be partial. That suits
// any kernel that does not write over its input.
HWY_INLINE size_t overlapping_start(size_t start, size_t length) {
  return kHasCheapMasks || length < kLanes ? start : std::min(start, length - kLanes);
}

// Transposes the square of four by four floats in each 128 bits of four rows.
HWY_INLINE void transpose_blocks(Vec* rows) {
  OARLOCK_UNROLL
  for (size_t round = 0; round < 2; ++round) {
    const Vec mixed[] = {hn::InterleaveLower(kFloats, rows[0], rows[2]), hn::InterleaveUpper(kFloats, rows[0], rows[2]),
                         hn::InterleaveLower(kFloats, rows[1], rows[3]),
                         hn::InterleaveUpper(kFloats, rows[1], rows[3])};
    OARLOCK_UNROLL
    for (size_t i = 0; i < 4; ++i) rows[i] = mixed[i];
  }
}

// Puts the rows' first elements side by side, then their second ones, and so on.
template <size_t kRows>
HWY_INLINE void transpose_rows(Vec (&rows)[kRows]) {
  if constexpr (kLanes == 8 && kRows == 8) {
    // AVX2 takes an instruction of its own to cross between a vector's halves, so that is done only once.
    transpose_blocks(rows);
    transpose_blocks(rows + 4);
    OARLOCK_UNROLL
    for (size_t i = 0; i < 4; ++i) {
      const Vec first = hn::ConcatLowerLower(kFloats, rows[i + 4], rows[i]);
      rows[i + 4] = hn::ConcatUpperUpper(kFloats, rows[i + 4], rows[i]);
      rows[i] = first;
    }
    return;
  }
  // Interleaves the first half of the rows with the second, log2(kRows) times over.
  OARLOCK_UNROLL
  for (size_t round = 1; round < kRows; round *= 2) {
    Vec mixed[kRows];
    OARLOCK_UNROLL
    for (size_t i = 0; i < kRows / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(kFloats, rows[i], rows[i + kRows / 2]);
      mixed[2 * i + 1] = hn::InterleaveWholeUpper(kFloats, rows[i], rows[i + kRows / 2]);
    }
    OARLOCK_UNROLL
    for (size_t i = 0; i < kRows; ++i) rows[i] = mixed[i];
  }
}

// These two keep a NaN in x. On x86 the instructions do that for their second operand.
HWY_INLINE Vec at_least(Vec x, Vec low) {
  return HWY_ARCH_X86 ? hn::Max(low, x) : hn::IfThenElse(hn::Lt(x, low), low, x);
}
HWY_INLINE Vec at_most(Vec x, Vec high) {
  return HWY_ARCH_X86 ? hn::Min(high, x) : hn::IfThenElse(hn::Gt(x, high), high, x);
}
HWY_INLINE Vec clip(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }

// The nearest whole number in [low, high]; halves go to the even one.
HWY_INLINE Vec round_within(Vec x, Vec low, Vec high) { return hn::Round(clip(x, low, high)); }

// These two give NaN if either input is NaN.
HWY_INLINE Vec maximum(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }
HWY_INLINE Vec minimum(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }

HWY_INLINE Vec leaky_relu(Vec x, Vec slope) {
  return hn::IfThenElse(hn::Lt(x, hn::Zero(kFloats)), hn::Mul(x, slope), x);
}

HWY_INLINE Vec hard_sigmoid(Vec x, Vec slope, Vec offset) {
  return clip(hn::MulAdd(x, slope, offset), hn::Zero(kFloats), splat(1));
}

// Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits; 127 is the exponent's bias.
inline constexpr float kExponentMagic = 12582912.0F + 127;
HWY_INLINE Vec power_of_two(Vec biased) { return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(Bits(), biased))); }

// exp(x) to a relative error of 3e-7. Results below 2e-38 are 0, and those above 2e38 are infinite.
HWY_INLINE Vec exponential(Vec x) {
  x = clip(x, splat(-88), splat(89));
  const Vec magic = splat(kExponentMagic);
  const Vec biased = hn::MulAdd(x, splat(1.44269504F), magic);
  const Vec whole = hn::Sub(biased, magic);
  const Vec rest = hn::MulAdd(whole, splat(2.12194440e-4F), hn::MulAdd(whole, splat(-0.693359375F), x));
  Vec series = hn::MulAdd(splat(1.0F / 720), rest, splat(1.0F / 120));
  series = hn::MulAdd(series, rest, splat(1.0F / 24));
  series = hn::MulAdd(series, rest, splat(1.0F / 6));
  series = hn::MulAdd(series, rest, splat(0.5F));
  series = hn::MulAdd(series, rest, splat(1));
  series = hn::MulAdd(series, rest, splat(1));
  return hn::Mul(series, power_of_two(biased));
}

// value / (1 + exp(-x)). The exponential is a power of two, times a polynomial that is within 1e-7 of the rest.
HWY_INLINE Vec times_sigmoid(Vec value, Vec x) {
  // ARMv7 divides by refining a reciprocal, which needs a finite divisor. Elsewhere it ends at infinity.
  x = clip(x, splat(HWY_ARCH_ARM_V7 ? -88 : -89), splat(88));
  const Vec factor = splat(-1.44269504F);
  const Vec biased = hn::MulAdd(x, factor, splat(kExponentMagic));
  const Vec rest = hn::MulSub(x, factor, hn::Sub(biased, splat(kExponentMagic)));
  Vec series = hn::MulAdd(splat(0.00132647271F), rest, splat(0.00967151286F));
  series = hn::MulAdd(series, rest, splat(0.0555073375F));
  series = hn::MulAdd(series, rest, splat(0.240222421F));
  series = hn::MulAdd(series, rest, splat(0.693146978F));
  series = hn::MulAdd(series, rest, splat(1));
  return hn::Div(value, hn::MulAdd(series, power_of_two(biased), splat(1)));
}

HWY_INLINE Vec sigmoid(Vec x) { return times_sigmoid(splat(1), x); }

HWY_INLINE Vec hyperbolic_tangent(Vec x) {
  // Near 0 the closed form cancels, so use the series there.
  const Vec square = hn::Mul(x, x);
  Vec series = hn::MulAdd(splat(62.0F / 2835), square, splat(-17.0F / 315));
  series = hn::MulAdd(series, square, splat(2.0F / 15));
  series = hn::MulAdd(series, square, splat(-1.0F / 3));
  series = hn::MulAdd(hn::Mul(series, square), x, x);
  const Vec closed = hn::MulAdd(sigmoid(hn::Add(x, x)), splat(2), splat(-1));
  return hn::IfThenElse(hn::Lt(square, splat(0.1F)), series, closed);
}

// Whether the matrix and depthwise kernels apply this activation while their results are still in registers.
constexpr bool runs_in_registers(const op::Unary& activation) {
  return activation.kind == op::UnaryKind::kIdentity || activation.kind == op::UnaryKind::kClip ||
         activation.kind == op::UnaryKind::kHardSwish || activation.kind == op::UnaryKind::kLeakyRelu;
}

// Applies such an activation to a tile, and ignores any other. There is one branch for the whole tile.
template <size_t kCount>
HWY_INLINE void activate_in_registers(const op::Unary& activation, Vec (&tile)[kCount]) {
  if (activation.kind == op::UnaryKind::kClip) {
    const Vec low = splat(activation.alpha);
    OARLOCK_UNROLL
    for (size_t i = 0; i < kCount; ++i) tile[i] = at_least(tile[i], low);
    if (activation.beta == kInfinity) return;
    const Vec high = splat(activation.beta);
    OARLOCK_UNROLL
    for (size_t i = 0; i < kCount; ++i) tile[i] = at_most(tile[i], high);
  } else if (activation.kind == op::UnaryKind::kHardSwish) {
    const Vec slope = splat(activation.alpha);
    const Vec offset = splat(activation.beta);
    OARLOCK_UNROLL
    for (size_t i = 0; i < kCount; ++i) tile[i] = hn::Mul(tile[i], hard_sigmoid(tile[i], slope, offset));
  } else if (activation.kind == op::UnaryKind::kLeakyRelu) {
    const Vec slope = splat(activation.alpha);
    OARLOCK_UNROLL
    for (size_t i = 0; i < kCount; ++i) tile[i] = leaky_relu(tile[i], slope);
  }
}

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
