#include "core/backends/cpu/kernels/reduction.h"

#include <cmath>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

using op::ReduceKind;

// Long sums are made of blocks of this many vectors, so that rounding errors do not pile up.
constexpr size_t kBlock = 256;
constexpr size_t kChains = 4;

template <ReduceKind kKind>
HWY_INLINE Vec neutral() {
  return splat(kKind == ReduceKind::kSum ? 0 : (kKind == ReduceKind::kMax ? -kInfinity : kInfinity));
}

template <ReduceKind kKind>
HWY_INLINE Vec combine(Vec a, Vec b) {
  return kKind == ReduceKind::kSum ? hn::Add(a, b) : (kKind == ReduceKind::kMax ? maximum(a, b) : minimum(a, b));
}

// Combines `count` vectors that lie `stride` floats apart.
template <ReduceKind kKind>
HWY_INLINE Vec reduce_vectors(const float* from, size_t count, size_t stride, const Part& part) {
  Vec total = neutral<kKind>();
  for (size_t start = 0; start < count; start += kBlock) {
    const size_t end = std::min(count, start + kBlock);
    Vec chains[kChains] = {neutral<kKind>(), neutral<kKind>(), neutral<kKind>(), neutral<kKind>()};
    size_t i = start;
    for (; i + kChains <= end; i += kChains) {
      OARLOCK_UNROLL
      for (size_t chain = 0; chain < kChains; ++chain) {
        chains[chain] = combine<kKind>(chains[chain], part.load(from + (i + chain) * stride));
      }
    }
    for (; i < end; ++i) chains[0] = combine<kKind>(chains[0], part.load(from + i * stride));
    total = combine<kKind>(total,
                           combine<kKind>(combine<kKind>(chains[0], chains[1]), combine<kKind>(chains[2], chains[3])));
  }
  return total;
}

template <ReduceKind kKind>
HWY_INLINE float reduce_row(const float* row, size_t columns) {
  const size_t whole = columns / kLanes;
  Vec total = reduce_vectors<kKind>(row, whole, kLanes, Part(kLanes));
  if (columns % kLanes != 0) {
    const Part part(columns % kLanes);
    total = combine<kKind>(total, part.select(part.load(row + whole * kLanes), neutral<kKind>()));
  }
  if (kKind == ReduceKind::kSum) return hn::ReduceSum(kFloats, total);
  if (!hn::AllFalse(kFloats, hn::IsNaN(total))) return std::numeric_limits<float>::quiet_NaN();
  return kKind == ReduceKind::kMax ? hn::ReduceMax(kFloats, total) : hn::ReduceMin(kFloats, total);
}

template <ReduceKind kKind>
void reduce_each_row(InRows input, float* results, size_t rows, size_t columns, float scale) {
  for (size_t row = 0; row < rows; ++row) results[row] = reduce_row<kKind>(input.row(row), columns) * scale;
}

void reduce_rows(ReduceKind kind, InRows input, float* results, size_t rows, size_t columns, float scale) {
  if (kind == ReduceKind::kSum) return reduce_each_row<ReduceKind::kSum>(input, results, rows, columns, scale);
  if (kind == ReduceKind::kMax) return reduce_each_row<ReduceKind::kMax>(input, results, rows, columns, scale);
  reduce_each_row<ReduceKind::kMin>(input, results, rows, columns, scale);
}

template <ReduceKind kKind>
void reduce_each_column(InRows input, float* results, size_t rows, size_t columns, float scale) {
  // A few rows at a time, so that memory is read in order.
  const size_t band = std::clamp<size_t>(4096 / columns, 32, kBlock);
  for (size_t row = 0; row < rows; row += band) {
    const size_t count = std::min(band, rows - row);
    const Vec factor = splat(row + count == rows ? scale : 1);
    for (size_t column = 0; column < columns; column += kLanes) {
      const Part part = part_at(column, columns);
      Vec total = reduce_vectors<kKind>(input.row(row) + column, count, input.stride, part);
      if (row > 0) total = combine<kKind>(total, part.load(results + column));
      part.store(hn::Mul(total, factor), results + column);
    }
  }
}

void reduce_columns(ReduceKind kind, InRows input, float* results, size_t rows, size_t columns, float scale) {
  if (kind == ReduceKind::kSum) return reduce_each_column<ReduceKind::kSum>(input, results, rows, columns, scale);
  if (kind == ReduceKind::kMax) return reduce_each_column<ReduceKind::kMax>(input, results, rows, columns, scale);
  reduce_each_column<ReduceKind::kMin>(input, results, rows, columns, scale);
}

// The largest element, or NaN if there is one or perhaps not: the exponentials carry it to the sum either way.
HWY_INLINE Vec row_peak(const float* row, size_t whole, size_t columns) {
  Vec peaks[2] = {splat(-kInfinity), splat(-kInfinity)};
  size_t i = 0;
  for (; i + 2 * kLanes <= whole; i += 2 * kLanes) {
    peaks[0] = hn::Max(peaks[0], load(row + i));
    peaks[1] = hn::Max(peaks[1], load(row + i + kLanes));
  }
  for (; i < columns; i += kLanes) {
    const Part part = part_at(i, columns);
    peaks[0] = hn::Max(peaks[0], part.select(part.load(row + i), peaks[0]));
  }
  return hn::MaxOfLanes(kFloats, hn::Max(peaks[0], peaks[1]));
}

// The sum of exp(shifted) without the peak's own 1, which would round it away. `last` holds the ragged end.
float sum_below_peak(const float* shifted, size_t whole, Vec last) {
  const Vec zero = hn::Zero(kFloats);
  Vec sums = hn::IfThenElseZero(hn::Lt(last, zero), exponential(last));
  for (size_t i = 0; i < whole; i += kLanes) {
    const Vec x = load(shifted + i);
    sums = hn::Add(sums, hn::IfThenElseZero(hn::Lt(x, zero), exponential(x)));
  }
  return hn::ReduceSum(kFloats, sums);
}

void softmax_columns(InRows input, OutRows output, size_t rows, size_t columns) {
  for (size_t column = 0; column < columns; column += kLanes) {
    const Part part = part_at(column, columns);
    const Vec peak = reduce_vectors<ReduceKind::kMax>(input.data + column, rows, input.stride, part);
    Vec sum = hn::Zero(kFloats);
    for (size_t row = 0; row < rows; ++row) {
      const Vec power = exponential(hn::Sub(part.load(input.row(row) + column), peak));
      sum = hn::Add(sum, power);
      part.store(power, output.row(row) + column);
    }
    const Vec factor = hn::Div(splat(1), sum);
    for (size_t row = 0; row < rows; ++row) {
      part.store(hn::Mul(part.load(output.row(row) + column), factor), output.row(row) + column);
    }
  }
}

// Rows of less than a vector, such as a detector's two classes, are quicker as columns.
void softmax_short_rows(InRows input, OutRows output, size_t rows, size_t columns) {
  constexpr size_t kAtOnce = 64;
  float transposed[kLanes * kAtOnce];
  const OutRows turned{transposed, kAtOnce};
  for (size_t row = 0; row < rows; row += kAtOnce) {
    const size_t count = std::min(kAtOnce, rows - row);
    kMovement.transpose(input.from(row), turned, count, columns);
    softmax_columns(turned, turned, columns, count);
    kMovement.transpose(turned, output.from(row), columns, count);
  }
}

void softmax_rows(InRows input, OutRows output, size_t rows, size_t columns, bool log) {
  if (columns < kLanes && rows >= kLanes && !log) return softmax_short_rows(input, output, rows, columns);
  const size_t whole = columns / kLanes * kLanes;
  const Part part(whole == columns ? kLanes : columns - whole);
  for (size_t row = 0; row < rows; ++row) {
    const float* from = input.row(row);
    float* to = output.row(row);
    const Vec peak = row_peak(from, whole, columns);
    Vec sums = hn::Zero(kFloats);
    for (size_t i = 0; i < whole; i += kLanes) {
      const Vec shifted = hn::Sub(load(from + i), peak);
      const Vec power = exponential(shifted);
      sums = hn::Add(sums, power);
      store(log ? shifted : power, to + i);
    }
    Vec last = hn::Zero(kFloats);
    if (whole < columns) {
      const Vec shifted = hn::Sub(part.load(from + whole), peak);
      const Vec power = part.select(exponential(shifted), hn::Zero(kFloats));
      sums = hn::Add(sums, power);
      last = log ? shifted : power;
    }
    const float sum = hn::ReduceSum(kFloats, sums);
    const Vec factor = splat(log ? 1 : 1 / sum);
    float log_sum = log ? std::log(sum) : 0;
    if (log && sum < 1.01F) log_sum = std::log1p(sum_below_peak(to, whole, part.select(last, hn::Zero(kFloats))));
    const Vec offset = splat(-log_sum);
    for (size_t i = 0; i < whole; i += kLanes) store(hn::MulAdd(load(to + i), factor, offset), to + i);
    if (whole < columns) part.store(hn::MulAdd(last, factor, offset), to + whole);
  }
}

void layer_norm(InRows input, OutRows output, size_t rows, size_t columns, const float* scale, const float* bias,
                float epsilon) {
  const auto count = static_cast<float>(columns);
  for (size_t row = 0; row < rows; ++row) {
    const float* from = input.row(row);
    float* to = output.row(row);
    const Vec mean = splat(reduce_row<ReduceKind::kSum>(from, columns) / count);
    // Deviations are squared after centring; the difference of two large sums would cancel.
    Vec squares[2] = {hn::Zero(kFloats), hn::Zero(kFloats)};
    size_t i = 0;
    for (; i + 2 * kLanes <= columns; i += 2 * kLanes) {
      OARLOCK_UNROLL
      for (size_t half = 0; half < 2; ++half) {
        const Vec deviation = hn::Sub(load(from + i + half * kLanes), mean);
        squares[half] = hn::MulAdd(deviation, deviation, squares[half]);
      }
    }
    for (; i < columns; i += kLanes) {
      const Part part = part_at(i, columns);
      const Vec deviation = part.select(hn::Sub(part.load(from + i), mean), hn::Zero(kFloats));
      squares[0] = hn::MulAdd(deviation, deviation, squares[0]);
    }
    const float variance = hn::ReduceSum(kFloats, hn::Add(squares[0], squares[1])) / count;
    const Vec factor = splat(1 / std::sqrt(variance + epsilon));
    for (i = 0; i < columns; i += kLanes) {
      const Part part = part_at(i, columns);
      const Vec normal = hn::Mul(hn::Sub(part.load(from + i), mean), factor);
      part.store(hn::MulAdd(normal, scale != nullptr ? part.load(scale + i) : splat(1),
                            bias != nullptr ? part.load(bias + i) : hn::Zero(kFloats)),
                 to + i);
    }
  }
}

}  // namespace

const ReductionKernels kReduction = {reduce_rows, reduce_columns, softmax_rows, softmax_columns, layer_norm};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
