// The first convolution of most models has a planar input, and too few output channels to keep the matrix
// micro-kernel busy. Here a vector holds neighbouring pixels instead, and the results are transposed as they are
// stored.
#pragma once

#include <cstdint>

#include "core/backends/cpu/isa.h"
#include "core/backends/cpu/kernels/rows.h"
#include "core/graph/ops/elementwise.h"

namespace oarlock::cpu {

constexpr size_t kLeastStemChannels = 4;

// One row of output pixels. Depth k of pixel x is input[offsets[k] + x], and is read up to a vector beyond the last.
struct StemRow {
  const float* input;
  const int32_t* offsets;
  size_t depth;
  const float* weights;  // A row of `channels` for the bias, and then one for each depth.
  size_t channels;
  size_t pixels;
  OutRows output;
  op::Unary activation;
};

struct StemKernels {
  void (*convolve)(const StemRow& row);  // Null where vectors are short enough to be filled by channels.
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const StemKernels kStem;)
inline const StemKernels& stem_kernels() { return OARLOCK_DISPATCH(kStem); }

}  // namespace oarlock::cpu
