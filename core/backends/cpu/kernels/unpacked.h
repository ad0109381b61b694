// Products of one row with a matrix that is read where it lies. Packing it would take longer than multiplying.
#pragma once

#include "core/backends/cpu/isa.h"
#include "core/backends/cpu/kernels/rows.h"

namespace oarlock::cpu {

struct UnpackedKernels {
  // output[r] = the sum of matrix[r][c] * factors[c].
  void (*dot_rows)(InRows matrix, const float* factors, float* output, size_t rows, size_t columns);
  // output[c] = the sum of matrix[r][c] * factors[r].
  void (*sum_rows)(InRows matrix, const float* factors, float* output, size_t rows, size_t columns);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const UnpackedKernels kUnpacked;)
inline const UnpackedKernels& unpacked_kernels() { return OARLOCK_DISPATCH(kUnpacked); }

}  // namespace oarlock::cpu
