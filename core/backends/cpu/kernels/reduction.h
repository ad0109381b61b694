// Kernels that combine the elements of each row, or of each column.
#pragma once

#include "core/backends/cpu/isa.h"
#include "core/backends/cpu/kernels/rows.h"
#include "core/graph/ops/reduction.h"

namespace oarlock::cpu {

struct ReductionKernels {
  // These two take kSum, kMax or kMin, and multiply each result by `scale`.
  void (*reduce_rows)(op::ReduceKind kind, InRows input, float* results, size_t rows, size_t columns, float scale);
  void (*reduce_columns)(op::ReduceKind kind, InRows input, float* results, size_t rows, size_t columns, float scale);
  // In the rest, the output may be the input.
  void (*softmax_rows)(InRows input, OutRows output, size_t rows, size_t columns, bool log);
  void (*softmax_columns)(InRows input, OutRows output, size_t rows, size_t columns);
  // `scale` and `bias` are optional.
  void (*layer_norm)(InRows input, OutRows output, size_t rows, size_t columns, const float* scale, const float* bias,
                     float epsilon);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const ReductionKernels kReduction;)
inline const ReductionKernels& reduction_kernels() { return OARLOCK_DISPATCH(kReduction); }

}  // namespace oarlock::cpu
