#include "core/backends/cpu/kernels/unpacked.h"

#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

constexpr size_t kAtOnce = 4;

template <size_t kRows>
HWY_INLINE void dot_some(InRows matrix, const float* factors, float* output, size_t columns) {
  Vec sums[kRows];
  OARLOCK_UNROLL
  for (Vec& sum : sums) sum = hn::Zero(kFloats);
  for (size_t i = 0; i < columns; i += kLanes) {
    const Part part = part_at(i, columns);
    const Vec factor = part.load(factors + i);
    OARLOCK_UNROLL
    for (size_t r = 0; r < kRows; ++r) sums[r] = hn::MulAdd(part.load(matrix.row(r) + i), factor, sums[r]);
  }
  OARLOCK_UNROLL
  for (size_t r = 0; r < kRows; ++r) output[r] = hn::ReduceSum(kFloats, sums[r]);
}

void dot_rows(InRows matrix, const float* factors, float* output, size_t rows, size_t columns) {
  size_t row = 0;
  for (; row + kAtOnce <= rows; row += kAtOnce) dot_some<kAtOnce>(matrix.from(row), factors, output + row, columns);
  for (; row < rows; ++row) dot_some<1>(matrix.from(row), factors, output + row, columns);
}

template <size_t kRows>
HWY_INLINE void add_some(InRows matrix, const float* factors, float* output, size_t columns) {
  Vec weights[kRows];
  OARLOCK_UNROLL
  for (size_t r = 0; r < kRows; ++r) weights[r] = splat(factors[r]);
  for (size_t i = 0; i < columns; i += kLanes) {
    const Part part = part_at(i, columns);
    Vec sum = hn::Mul(part.load(matrix.data + i), weights[0]);
    OARLOCK_UNROLL
    for (size_t r = 1; r < kRows; ++r) sum = hn::MulAdd(part.load(matrix.row(r) + i), weights[r], sum);
    part.store(hn::Add(sum, part.load(output + i)), output + i);
  }
}

void sum_rows(InRows matrix, const float* factors, float* output, size_t rows, size_t columns) {
  std::fill_n(output, columns, 0.0F);
  size_t row = 0;
  for (; row + kAtOnce <= rows; row += kAtOnce) add_some<kAtOnce>(matrix.from(row), factors + row, output, columns);
  for (; row < rows; ++row) add_some<1>(matrix.from(row), factors + row, output, columns);
}

}  // namespace

const UnpackedKernels kUnpacked = {dot_rows, sum_rows};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
