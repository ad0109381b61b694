// The SIMD steps of a resize, each for one row. A plane is one channel of a row, as floats.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backends/cpu/isa.h"
#include "core/image/taps.h"

namespace oarlock::image {

// How far beyond a row's last pixel `resample` may read.
constexpr size_t kOverread = 4 * kWidestVector;

struct RowFormat {
  size_t pixel_bytes;
  // Weights for a pixel's first three bytes that make one plane of them, or null to make a plane of each.
  const float* luma;
};

struct Blend {
  const float* const* rows;
  const float* weights;
  size_t taps;
};

struct RowKernels {
  // Resizes horizontally. The planes lie taps.padded_size apart.
  void (*resample)(const uint8_t* pixels, const RowFormat& format, const Taps& taps, float* planes);
  // Resizes the plane that lies `offset` into each row vertically, and normalises it.
  void (*blend)(const Blend& blend, size_t offset, float mean, float scale, float* out, size_t count);
  void (*fill)(float value, float* out, size_t count);
  // `out` has room for three padded planes.
  void (*interleave)(const float* planes, size_t padded_size, float* out);
  void (*round_to_bytes)(const float* padded_values, uint8_t* out, size_t count);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const RowKernels kRowKernels;)

}  // namespace oarlock::image
