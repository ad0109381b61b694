// Kernels that turn floats into the words of narrow_gemm.h.
#pragma once

#include "core/backends/cpu/kernels/gemm.h"

namespace oarlock::cpu {

// integer = round(clip(x * multiplier, low, high)) + zero
struct Encoding {
  Strided<const float> multipliers;  // One for each row; a stride of 0 repeats the first.
  float low = 0;
  float high = 0;
  int32_t zero = 0;  // For 8 bits only.
};

// It fills whole vectors, so up to kEncodeOverrun words after each row are written too, as if from zeros.
using Encode = void (*)(const Encoding& encoding, InRows input, OutRows words, size_t rows, size_t columns);
constexpr size_t kEncodeOverrun = 8;

struct QuantizeKernels {
  // These two measure each row, and give NaN for one that is not finite. The first is the Euclidean length.
  void (*lengths)(InRows input, size_t rows, size_t columns, float* lengths);
  // The largest magnitude. Returns whether any value is negative.
  bool (*peaks)(InRows input, size_t rows, size_t columns, float* peaks);
  Encode to_int16;
  Encode to_int8;
  Encode to_bf16;  // It ignores the encoding.
  // Rounds to the grid.
  void (*snap)(const Grid& grid, InRows input, OutRows output, size_t rows, size_t columns);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const QuantizeKernels kQuantize;)
inline const QuantizeKernels& quantize_kernels() { return OARLOCK_DISPATCH(kQuantize); }

}  // namespace oarlock::cpu
