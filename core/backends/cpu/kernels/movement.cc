#include "core/backends/cpu/kernels/movement.h"

#include <cstring>

#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

// Rows are often a pixel of a few channels, for which calling memcpy would take longer than copying. `last` is the
// vector at `last_start`.
HWY_INLINE void copy_row(const float* from, float* to, size_t last_start, const Part& last) {
  for (size_t i = 0; i < last_start; i += kLanes) store(load(from + i), to + i);
  last.store(last.load(from + last_start), to + last_start);
}

HWY_INLINE size_t start_of_last(size_t columns) { return overlapping_start((columns - 1) / kLanes * kLanes, columns); }

void copy(InRows input, OutRows output, size_t rows, size_t columns) {
  if (rows == 0 || columns == 0) return;
  if (input.stride == columns && output.stride == columns) {
    std::memcpy(output.data, input.data, rows * columns * sizeof(float));
    return;
  }
  const size_t last_start = start_of_last(columns);
  const Part last(columns - last_start);
  for (size_t row = 0; row < rows; ++row) copy_row(input.row(row), output.row(row), last_start, last);
}

void fill(InRows input, OutRows output, size_t rows, size_t columns) {
  const size_t last_start = start_of_last(columns);
  const Part last(columns - last_start);
  for (size_t row = 0; row < rows; ++row) {
    const Vec value = splat_bits(input.row(row));
    for (size_t i = 0; i < last_start; i += kLanes) store(value, output.row(row) + i);
    last.store(value, output.row(row) + last_start);
  }
}

void gather(InRows input, const int32_t* indices, OutRows output, size_t rows, size_t columns) {
  if (columns == 1) {
    for (size_t row = 0; row < rows; ++row) {
      std::memcpy(output.row(row), input.row(static_cast<size_t>(indices[row])), sizeof(float));
    }
    return;
  }
  const size_t last_start = start_of_last(columns);
  const Part last(columns - last_start);
  for (size_t row = 0; row < rows; ++row) {
    copy_row(input.row(static_cast<size_t>(indices[row])), output.row(row), last_start, last);
  }
}

// For rows of one float, as in a channels-first image. A kTaps of 0 stands for any number.
template <size_t kTaps>
HWY_INLINE void blend_floats(InRows input, RowSamples samples, OutRows output, size_t rows) {
  for (size_t row = 0; row < rows; ++row) {
    float sum = 0;
    HWY_UNROLL(2)
    for (size_t tap = 0; tap < (kTaps == 0 ? samples.taps : kTaps); ++tap) {
      sum += *input.row(static_cast<size_t>(*samples.indices++)) * *samples.weights++;
    }
    *output.row(row) = sum;
  }
}

void blend(InRows input, const RowSamples& samples, OutRows output, size_t rows, size_t columns) {
  const size_t taps = samples.taps;
  if (columns == 1)
    return taps == 2 ? blend_floats<2>(input, samples, output, rows) : blend_floats<0>(input, samples, output, rows);
  for (size_t row = 0; row < rows; ++row) {
    const int32_t* indices = samples.indices + row * taps;
    const float* weights = samples.weights + row * taps;
    for (size_t next = 0; next < columns; next += kLanes) {
      const size_t column = overlapping_start(next, columns);
      const Part part = part_at(column, columns);
      Vec sum = hn::Zero(kFloats);
      for (size_t tap = 0; tap < taps; ++tap) {
        sum = hn::MulAdd(part.load(input.row(static_cast<size_t>(indices[tap])) + column), splat(weights[tap]), sum);
      }
      part.store(sum, output.row(row) + column);
    }
  }
}

void add_scaled(const float* input, float scale, const float* addend, float* output, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Part part = part_at(i, count);
    const Vec base = addend != nullptr ? part.load(addend + i) : hn::Zero(kFloats);
    part.store(hn::MulAdd(part.load(input + i), splat(scale), base), output + i);
  }
}

HWY_INLINE void transpose_block(InRows input, OutRows output, size_t rows, size_t columns) {
  const Part across(columns);
  const Part down(rows);
  Vec square[kLanes];
  OARLOCK_UNROLL
  for (size_t row = 0; row < kLanes; ++row) square[row] = row < rows ? across.load(input.row(row)) : hn::Zero(kFloats);
  transpose_rows(square);
  OARLOCK_UNROLL
  for (size_t column = 0; column < kLanes; ++column) {
    if (column < columns) down.store(square[column], output.row(column));
  }
}

void interleave(InRows input, size_t rows, size_t columns, float* output, size_t channels) {
  if (columns < kLanes || channels == 1) {
    for (size_t channel = 0; channel < channels; ++channel) {
      constexpr float kZero = 0;
      copy(channel < rows ? InRows{input.row(channel), 1} : InRows{&kZero, 0}, {output + channel, channels}, columns,
           1);
    }
    return;
  }
  for (size_t next = 0; next < columns; next += kLanes) {
    const size_t column = std::min(next, columns - kLanes);  // The last vector overlaps the one before.
    Vec planes[4];
    OARLOCK_UNROLL
    for (size_t row = 0; row < 4; ++row) planes[row] = row < rows ? load(input.row(row) + column) : hn::Zero(kFloats);
    float* to = output + column * channels;
    if (channels == 2) {
      hn::StoreInterleaved2(planes[0], planes[1], kFloats, to);
    } else if (channels == 3) {
      hn::StoreInterleaved3(planes[0], planes[1], planes[2], kFloats, to);
    } else {
      hn::StoreInterleaved4(planes[0], planes[1], planes[2], planes[3], kFloats, to);
    }
  }
}

void zip(const float* first, const float* second, float* output, size_t count) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    hn::StoreInterleaved2(load(first + i), load(second + i), kFloats, output + 2 * i);
  copy({first + i, 1}, {output + 2 * i, 2}, count - i, 1);
  copy({second + i, 1}, {output + 2 * i + 1, 2}, count - i, 1);
}

// The reverse of interleave(), for at least kLanes pixels.
void deinterleave(const float* input, size_t pixels, size_t channels, OutRows output) {
  for (size_t next = 0; next < pixels; next += kLanes) {
    const size_t pixel = std::min(next, pixels - kLanes);
    Vec planes[4] = {hn::Zero(kFloats), hn::Zero(kFloats), hn::Zero(kFloats), hn::Zero(kFloats)};
    const float* from = input + pixel * channels;
    if (channels == 2) {
      hn::LoadInterleaved2(kFloats, from, planes[0], planes[1]);
    } else if (channels == 3) {
      hn::LoadInterleaved3(kFloats, from, planes[0], planes[1], planes[2]);
    } else {
      hn::LoadInterleaved4(kFloats, from, planes[0], planes[1], planes[2], planes[3]);
    }
    OARLOCK_UNROLL
    for (size_t row = 0; row < 4; ++row) {
      if (row < channels) store(planes[row], output.row(row) + pixel);
    }
  }
}

void transpose(InRows input, OutRows output, size_t rows, size_t columns) {
  if (rows <= 4 && output.stride == rows && columns >= kLanes)
    return interleave(input, rows, columns, output.data, rows);
  if (columns >= 2 && columns <= 4 && input.stride == columns && rows >= kLanes)
    return deinterleave(input.data, rows, columns, output);
  constexpr size_t kStrip = 64;  // Of input rows, so that whole cache lines of the output are written together.
  for (size_t strip = 0; strip < rows; strip += kStrip) {
    for (size_t column = 0; column < columns; column += kLanes) {
      for (size_t row = strip; row < std::min(rows, strip + kStrip); row += kLanes) {
        const InRows from = {input.row(row) + column, input.stride};
        const OutRows to = {output.row(column) + row, output.stride};
        if (row + kLanes <= rows && column + kLanes <= columns) {
          transpose_block(from, to, kLanes, kLanes);
        } else {
          transpose_block(from, to, std::min(kLanes, rows - row), std::min(kLanes, columns - column));
        }
      }
    }
  }
}

}  // namespace

const MovementKernels kMovement = {copy, fill, transpose, interleave, zip, gather, blend, add_scaled};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
