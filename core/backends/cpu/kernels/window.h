// Kernels that slide a window over each channel separately: depthwise convolution and pooling.
#pragma once

#include <algorithm>

#include "core/backends/cpu/isa.h"
#include "core/backends/cpu/kernels/rows.h"
#include "core/graph/ops/elementwise.h"
#include "core/graph/ops/image.h"

namespace oarlock::cpu {

// A window along one axis of an image.
struct WindowAxis {
  ptrdiff_t input = 1;
  ptrdiff_t output = 1;
  ptrdiff_t kernel = 1;
  ptrdiff_t stride = 1;
  ptrdiff_t dilation = 1;
  ptrdiff_t pad_begin = 0;
  ptrdiff_t pad_end = 0;

  // The taps of one output that fall inside the input: tap `first` reads input `start`.
  struct Taps {
    ptrdiff_t start;
    ptrdiff_t first;
    ptrdiff_t count;
  };

  ptrdiff_t extent() const { return (kernel - 1) * dilation + 1; }
  // The inputs, padding included, under this many outputs.
  size_t span_of(size_t outputs) const {
    return (outputs - 1) * static_cast<size_t>(stride) + static_cast<size_t>(extent());
  }
  // Where an output's first tap is; it may be in the padding.
  ptrdiff_t origin(ptrdiff_t index) const { return index * stride - pad_begin; }
  Taps taps(ptrdiff_t index) const { return taps_within(index, 0, input); }
  // How many of the taps fall inside the input or its padding.
  ptrdiff_t padded_taps(ptrdiff_t index) const { return taps_within(index, -pad_begin, input + pad_end).count; }
  // Those of some outputs whose taps are all inside the input.
  Range inner(Range outputs) const {
    const auto among = [&](ptrdiff_t index) {
      return std::clamp(static_cast<size_t>(std::max<ptrdiff_t>(index, 0)), outputs.begin, outputs.end);
    };
    const size_t begin = among((pad_begin + stride - 1) / stride);
    return {begin, std::max(begin, among((input + pad_begin - extent() + stride) / stride))};
  }
  // The inputs under some outputs.
  Range inputs_of(Range outputs) const {
    if (outputs.size() == 0) return {};
    const auto inside = [&](ptrdiff_t index) { return static_cast<size_t>(std::clamp<ptrdiff_t>(index, 0, input)); };
    return {inside(origin(static_cast<ptrdiff_t>(outputs.begin))),
            inside(origin(static_cast<ptrdiff_t>(outputs.end) - 1) + extent())};
  }

 private:
  Taps taps_within(ptrdiff_t index, ptrdiff_t low, ptrdiff_t high) const {
    const ptrdiff_t from = origin(index);
    ptrdiff_t first = 0;
    ptrdiff_t last = kernel;
    if (from < low) first = dilation == 1 ? low - from : (low - from + dilation - 1) / dilation;
    if (from + extent() > high) last = dilation == 1 ? high - from : (high - from + dilation - 1) / dilation;
    return first < last ? Taps{from + first * dilation, first, last - first} : Taps{0, 0, 0};
  }
};

// Some columns of one row of output pixels, and the input rows under it. Pointers are to the starts of rows.
struct WindowRow {
  const WindowAxis& across;
  Range columns;
  size_t channels;
  const float* const* inputs;
  size_t input_rows;  // It may be 0.
  size_t pixel_stride;
  OutRows output;
};

// With so few channels, a vector is better spent on neighbouring pixels.
constexpr bool has_few_channels(size_t channels, size_t lanes) { return channels <= 4 && channels < lanes; }

// Each vector of channels has a block of `block_stride` floats: a vector of biases, then one for each tap. A few
// channels instead have as many blocks, through whose lanes they repeat.
struct DepthwiseFilter {
  const float* blocks;
  size_t block_stride;
  size_t first_tap;  // That of the first input row.
  op::Unary activation;
  // For a pair of output rows, whose windows are one input row apart. They share the input rows between these two.
  size_t second_row = 0;  // Floats from the first.
  bool has_top_row = false;
  bool has_bottom_row = false;
};

struct WindowKernels {
  void (*depthwise)(const WindowRow& row, const DepthwiseFilter& filter);
  // The first channel of a filter's block. The last block may overlap the one before.
  size_t (*block_start)(size_t block, size_t channels);
  // Whether `depthwise` takes a pair of rows of this many columns. A pair reads each input about half as often.
  bool (*can_pair)(const WindowAxis& across, size_t columns, size_t channels);
  // An average divides by `divisor_rows` times the taps across.
  void (*pool)(const WindowRow& row, op::PoolKind kind, size_t divisor_rows);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const WindowKernels kWindow;)
inline const WindowKernels& window_kernels() { return OARLOCK_DISPATCH(kWindow); }

}  // namespace oarlock::cpu
