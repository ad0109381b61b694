#include "core/backends/cpu/kernels/quantize.h"

#include <cmath>

#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <bool kIsScaled>
HWY_INLINE Vec add_square(Vec x, float factor, Vec sum) {
  if constexpr (kIsScaled) x = hn::Mul(x, splat(factor));
  return hn::MulAdd(x, x, sum);
}

template <bool kIsScaled>
HWY_INLINE float sum_of_squares(const float* row, size_t columns, float factor) {
  Vec even = hn::Zero(kFloats);
  Vec odd = even;
  size_t i = 0;
  for (; i + 2 * kLanes <= columns; i += 2 * kLanes) {
    even = add_square<kIsScaled>(load(row + i), factor, even);
    odd = add_square<kIsScaled>(load(row + i + kLanes), factor, odd);
  }
  for (; i < columns; i += kLanes) even = add_square<kIsScaled>(part_at(i, columns).load(row + i), factor, even);
  return hn::ReduceSum(kFloats, hn::Add(even, odd));
}

void lengths(InRows input, size_t rows, size_t columns, float* lengths) {
  for (size_t row = 0; row < rows; ++row) {
    const float sum = sum_of_squares<false>(input.row(row), columns, 1);
    if (sum > 1e-30F && sum < kInfinity) {
      lengths[row] = std::sqrt(sum);
      continue;
    }
    // The squares are out of range, though the values may not be.
    const float factor = sum < 1 ? 0x1p80F : 0x1p-80F;
    const float length = std::sqrt(sum_of_squares<true>(input.row(row), columns, factor)) / factor;
    lengths[row] = length < kInfinity ? length : kNan;
  }
}

bool peaks(InRows input, size_t rows, size_t columns, float* peaks) {
  Vec least = hn::Zero(kFloats);
  for (size_t row = 0; row < rows; ++row) {
    // Compared as integers, magnitudes keep their order and NaN is the largest.
    auto largest = hn::Zero(kInts);
    Vec row_least = hn::Zero(kFloats);
    for (size_t i = 0; i < columns; i += kLanes) {
      const float* from = input.row(row) + i;
      const Vec x = i + kLanes <= columns ? load(from) : Part(columns - i).load(from);
      largest = hn::Max(largest, hn::BitCast(kInts, hn::Abs(x)));
      row_least = hn::Min(row_least, x);
    }
    least = hn::Min(least, row_least);
    const auto peak = hwy::BitCastScalar<float>(hn::ReduceMax(kInts, largest));
    peaks[row] = peak < kInfinity ? peak : kNan;
  }
  return !hn::AllTrue(kFloats, hn::Ge(least, hn::Zero(kFloats)));
}

template <class T>
HWY_INLINE void store_narrow(Vec x, Vec multiplier, Vec low, Vec high, Vec zero, T* to) {
  const hn::Rebind<T, Floats> narrow;
  if constexpr (hwy::IsSame<T, hwy::bfloat16_t>()) {
    hn::StoreU(hn::DemoteTo(narrow, x), narrow, to);
  } else {
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    const Vec rounded = hn::Add(clip(hn::Mul(x, multiplier), low, high), splat(12582912.0F));
    const auto bits = hn::BitCast(Bits(), sizeof(T) == 1 ? hn::Add(rounded, zero) : rounded);
#if HWY_TARGET == HWY_AVX3
    // Highway takes several shuffles for what is one instruction here.
    if constexpr (sizeof(T) == 1)
      return _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_maskz_cvtepi32_epi8(0xFFFF, bits.raw));
#endif
    hn::StoreU(hn::TruncateTo(narrow, bits), narrow, to);
  }
}

template <class T>
void encode(const Encoding& shared_encoding, InRows input, OutRows words, size_t rows, size_t columns) {
  const Encoding encoding = shared_encoding;  // A copy, which the stores cannot alias.
  const Vec zero = splat(static_cast<float>(encoding.zero));
  const Vec low = splat(encoding.low);
  const Vec high = splat(encoding.high);
  for (size_t row = 0; row < rows; ++row) {
    const Vec multiplier = splat(*encoding.multipliers.row(row));
    const float* from = input.row(row);
    T* to = reinterpret_cast<T*>(words.row(row));
    size_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) store_narrow(load(from + i), multiplier, low, high, zero, to + i);
    if (i < columns) store_narrow(Part(columns - i).load(from + i), multiplier, low, high, zero, to + i);
  }
}

void snap(const Grid& grid, InRows input, OutRows output, size_t rows, size_t columns) {
  const Vec step = splat(grid.step);
  const Vec inverse = splat(1 / grid.step);
  const Vec low = splat(grid.low);
  const Vec high = splat(grid.high);
  for (size_t row = 0; row < rows; ++row) {
    const float* from = input.row(row);
    float* to = output.row(row);
    size_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) {
      store(hn::Mul(round_within(hn::Mul(load(from + i), inverse), low, high), step), to + i);
    }
    if (i == columns) continue;
    const Part part(columns - i);
    part.store(hn::Mul(round_within(hn::Mul(part.load(from + i), inverse), low, high), step), to + i);
  }
}

}  // namespace

const QuantizeKernels kQuantize = {lengths, peaks, encode<uint16_t>, encode<uint8_t>, encode<hwy::bfloat16_t>, snap};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
