// Kernels that move floats. The first five keep every bit, so they serve other four-byte types too.
#pragma once

#include <cstdint>

#include "core/backends/cpu/isa.h"
#include "core/backends/cpu/kernels/rows.h"

namespace oarlock::cpu {

// Output row i is made from the input rows indices[i * taps + t], for each t below `taps`.
struct RowSamples {
  const int32_t* indices;
  const float* weights;
  size_t taps;
};

struct MovementKernels {
  void (*copy)(InRows input, OutRows output, size_t rows, size_t columns);
  // Each output row repeats the first element of its input row.
  void (*fill)(InRows input, OutRows output, size_t rows, size_t columns);
  // `rows` and `columns` are the input's.
  void (*transpose)(InRows input, OutRows output, size_t rows, size_t columns);
  // Turns rows into pixels of `channels` floats, at most 4. Channels beyond the input's `rows` are zeros.
  void (*interleave)(InRows input, size_t rows, size_t columns, float* output, size_t channels);
  // Takes a float from each of two runs in turn.
  void (*zip)(const float* first, const float* second, float* output, size_t count);
  // Output row i is input row indices[i].
  void (*gather)(InRows input, const int32_t* indices, OutRows output, size_t rows, size_t columns);
  // Each output row is the weighted sum of its samples.
  void (*blend)(InRows input, const RowSamples& samples, OutRows output, size_t rows, size_t columns);
  // output = input * scale + addend, where the addend is optional.
  void (*add_scaled)(const float* input, float scale, const float* addend, float* output, size_t count);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const MovementKernels kMovement;)
inline const MovementKernels& movement_kernels() { return OARLOCK_DISPATCH(kMovement); }

}  // namespace oarlock::cpu
