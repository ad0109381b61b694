#include "core/backends/cpu/kernels/window.h"

#include <utility>

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

constexpr size_t kWidest = kRegisters == 8 ? 4 : 8;

// Whether neighbouring outputs have neighbouring inputs, so that a run of inner pixels can be taken as one.
bool is_flat(const WindowRow& row) {
  return row.across.stride == 1 && row.pixel_stride == row.channels && row.output.stride == row.channels;
}

// Any window, for kRuns runs of `pixels` from `x` on, kVectors vectors of each at a time. More than one pixel must be
// inner ones, and a run of them flat. Unless masks are cheap, only a tile of one sum takes less than a vector.
template <size_t kRuns, size_t kVectors = 1>
HWY_NOINLINE void depthwise_runs(const WindowRow& row, const DepthwiseFilter& filter, size_t x, size_t pixels) {
  const WindowAxis::Taps taps = row.across.taps(static_cast<ptrdiff_t>(x));
  const auto kernel = static_cast<size_t>(row.across.kernel);
  const size_t tap_stride = static_cast<size_t>(row.across.dilation) * row.pixel_stride;
  const size_t run_stride = pixels * static_cast<size_t>(row.across.stride) * row.pixel_stride;
  const size_t floats = pixels * row.channels;
  const size_t blocks = (floats + kLanes - 1) / kLanes;
  for (size_t next = 0; next < blocks; next += kVectors) {
    const size_t first = std::min(next, blocks - kVectors);  // The last tile may overlap the one before.
    const size_t last_start = overlapping_start((first + kVectors - 1) * kLanes, floats);
    const Part last = kRuns * kVectors > 1 && !kHasCheapMasks ? Part(kLanes) : part_at(last_start, floats);
    const float* block = filter.blocks + first * filter.block_stride;
    Vec sums[kVectors * kRuns];
    OARLOCK_UNROLL
    for (size_t i = 0; i < kVectors * kRuns; ++i) sums[i] = load(block + i / kRuns * filter.block_stride);
    for (size_t y = 0; y < row.input_rows; ++y) {
      const float* inputs = row.inputs[y] + static_cast<size_t>(taps.start) * row.pixel_stride;
      const float* weights = block + (1 + filter.first_tap + y * kernel + static_cast<size_t>(taps.first)) * kLanes;
      for (size_t tap = 0; tap < static_cast<size_t>(taps.count); ++tap) {
        OARLOCK_UNROLL
        for (size_t i = 0; i < kVectors * kRuns; ++i) {
          const size_t v = i / kRuns;
          const float* from = inputs + tap * tap_stride + i % kRuns * run_stride;
          const Vec value = v + 1 < kVectors ? load(from + (first + v) * kLanes) : last.load(from + last_start);
          sums[i] = hn::MulAdd(value, load(weights + tap * kLanes + v * filter.block_stride), sums[i]);
        }
      }
    }
    activate_in_registers(filter.activation, sums);
    OARLOCK_UNROLL
    for (size_t i = 0; i < kVectors * kRuns; ++i) {
      float* to = row.output.row(x + i % kRuns * pixels);
      i / kRuns + 1 < kVectors ? store(sums[i], to + (first + i / kRuns) * kLanes)
                               : last.store(sums[i], to + last_start);
    }
  }
}

// Computes the inner pixels in tiles of kCount runs, the last of which may overlap, if there are enough for one.
template <size_t kCount>
bool try_runs(const WindowRow& row, const DepthwiseFilter& filter, Range inner, size_t pixels) {
  const size_t tile = kCount * pixels;
  if (inner.size() < tile) return false;
  for (size_t x = inner.begin; x < inner.end; x += tile) {
    depthwise_runs<kCount>(row, filter, std::min(x, inner.end - tile), pixels);
  }
  return true;
}

void depthwise_any(const WindowRow& row, const DepthwiseFilter& filter) {
  constexpr size_t kBorderVectors = kRegisters == 8 ? 4 : 6;
  const Range inner = row.across.inner(row.columns);
  const bool has_done_inner =
      has_few_channels(row.channels, kLanes) && is_flat(row)
          ? try_runs<kWidest>(row, filter, inner, kLanes) || try_runs<1>(row, filter, inner, kLanes)
          : (kHasCheapMasks || row.channels >= kLanes) && try_runs<kWidest>(row, filter, inner, 1);
  for (size_t x = row.columns.begin; x < row.columns.end; ++x) {
    if (has_done_inner && x == inner.begin) {
      x = inner.end - 1;
    } else if (row.channels >= kBorderVectors * kLanes) {
      depthwise_runs<1, kBorderVectors>(row, filter, x, 1);
    } else {
      depthwise_runs<1>(row, filter, x, 1);
    }
  }
}

// Adds one input row to kHeight runs of kWidth sums. Each input is loaded once for all the pixels that use it.
// The padding is at most half the kernel, so only that many columns at each end of a run can be outside; `anchor` is
// the first that is sure to be inside.
template <size_t kKernel, size_t kStride, size_t kWidth, size_t kHeight>
HWY_INLINE void add_input_row(const float* anchor, ptrdiff_t pixel_stride, size_t origin, size_t width,
                              const Part& part, const float* taps, Vec* sums) {
  constexpr size_t kColumns = (kWidth - 1) * kStride + kKernel;
  constexpr size_t kEdge = kKernel / 2;
  Vec weights[kHeight * kKernel];
  OARLOCK_UNROLL
  for (size_t i = 0; i < kHeight * kKernel; ++i) {
    weights[i] = load(taps + i % kKernel * kLanes - i / kKernel * kKernel * kLanes);
  }
  OARLOCK_UNROLL
  for (size_t column = 0; column < kColumns; ++column) {
    const bool may_be_outside = column < kEdge || column >= kColumns - kEdge;
    if (may_be_outside && origin + column >= width) continue;
    const Vec value = part.load(anchor + static_cast<ptrdiff_t>(column - kEdge) * pixel_stride);
    OARLOCK_UNROLL
    for (size_t i = 0; i < kHeight * kKernel; ++i) {
      const size_t tap = i % kKernel;
      if (column < tap || (column - tap) % kStride != 0 || (column - tap) / kStride >= kWidth) continue;
      Vec& sum = sums[i / kKernel * kWidth + (column - tap) / kStride];
      sum = hn::MulAdd(value, weights[i], sum);
    }
  }
}

// Computes `tiles` runs of kWidth pixels from `x` on, in one row or a pair.
template <size_t kKernel, size_t kStride, size_t kWidth, size_t kHeight>
HWY_NOINLINE void depthwise_tiles(const WindowRow& row, const DepthwiseFilter& filter, size_t x, size_t tiles) {
  const size_t channels = row.channels;
  HWY_ASSUME(kHasCheapMasks || channels >= kLanes);
  constexpr size_t kTapRow = kKernel * kLanes;
  const auto pixel_stride = static_cast<ptrdiff_t>(row.pixel_stride);
  const float* const* inputs = row.inputs;
  const size_t first_shared = kHeight == 2 && filter.has_top_row ? 1 : 0;
  const size_t end_shared = row.input_rows - (kHeight == 2 && filter.has_bottom_row ? 1 : 0);
  const size_t output_stride = row.output.stride;
  const auto width = static_cast<size_t>(row.across.input);

  for (; tiles > 0; --tiles, x += kWidth) {
    const ptrdiff_t origin = row.across.origin(static_cast<ptrdiff_t>(x));
    const auto start = static_cast<size_t>(origin);
    const float* block = filter.blocks;
    for (size_t next = 0; next < channels; next += kLanes, block += filter.block_stride) {
      const size_t channel = overlapping_start(next, channels);
      const Part part(kHasCheapMasks ? std::min(kLanes, channels - channel) : kLanes);
      Vec sums[kHeight * kWidth];
      OARLOCK_UNROLL
      for (size_t i = 0; i < kHeight * kWidth; ++i) sums[i] = load(block);

      const float* taps = block + (1 + filter.first_tap) * kLanes;
      const ptrdiff_t inside =
          (origin + static_cast<ptrdiff_t>(kKernel / 2)) * pixel_stride + static_cast<ptrdiff_t>(channel);
      if (first_shared > 0) {
        add_input_row<kKernel, kStride, kWidth, 1>(inputs[0] + inside, pixel_stride, start, width, part, taps, sums);
        taps += kTapRow;
      }
      for (size_t y = first_shared; y < end_shared; ++y, taps += kTapRow) {
        add_input_row<kKernel, kStride, kWidth, kHeight>(inputs[y] + inside, pixel_stride, start, width, part, taps,
                                                         sums);
      }
      if (kHeight == 2 && filter.has_bottom_row) {
        add_input_row<kKernel, kStride, kWidth, 1>(inputs[end_shared] + inside, pixel_stride, start, width, part,
                                                   taps - kTapRow, sums + (kHeight - 1) * kWidth);
      }
      activate_in_registers(filter.activation, sums);
      OARLOCK_UNROLL
      for (size_t y = 0; y < kHeight; ++y) {
        float* to = row.output.row(x) + y * filter.second_row + channel;
        OARLOCK_UNROLL
        for (size_t i = 0; i < kWidth; ++i, to += output_stride) part.store(sums[y * kWidth + i], to);
      }
    }
  }
}

constexpr size_t kNarrowestPair = 4;

template <size_t kKernel, size_t kStride, size_t kHeight, size_t... kIndices>
void depthwise_row(const WindowRow& row, const DepthwiseFilter& filter,
                   std::index_sequence<kIndices...> /*tile widths*/) {
  using Tiles = void (*)(const WindowRow&, const DepthwiseFilter&, size_t, size_t);
  constexpr size_t kNarrowest = kWidest + 1 - sizeof...(kIndices);
  static constexpr Tiles kByWidth[] = {depthwise_tiles<kKernel, kStride, kNarrowest + kIndices, kHeight>...};
  const size_t pixels = row.columns.size();
  size_t width = kWidest;
  const size_t tiles = (pixels + width - 1) / width;
  while (tiles * width > pixels) --width;
  const size_t wider = pixels - tiles * width;
  if (wider > 0) kByWidth[width + 1 - kNarrowest](row, filter, row.columns.begin, wider);
  kByWidth[width - kNarrowest](row, filter, row.columns.begin + wider * (width + 1), tiles - wider);
}

bool fits_tiles(const WindowAxis& across, ptrdiff_t kernel, ptrdiff_t stride) {
  return across.kernel == kernel && across.stride == stride && across.dilation == 1 && across.pad_begin <= kernel / 2 &&
         across.origin(across.output - 1) + kernel / 2 < across.input;
}

size_t block_start(size_t block, size_t channels) { return overlapping_start(block * kLanes, channels); }

bool can_pair(const WindowAxis& across, size_t columns, size_t channels) {
  return kRegisters == 32 && columns >= kNarrowestPair && !has_few_channels(channels, kLanes) &&
         (fits_tiles(across, 3, 1) || fits_tiles(across, 5, 1));
}

template <size_t kKernel, size_t kStride>
bool try_depthwise(const WindowRow& row, const DepthwiseFilter& filter) {
  if (!fits_tiles(row.across, kKernel, kStride)) return false;
  if constexpr (kRegisters == 32 && kStride == 1 && kKernel <= 5) {
    if (filter.second_row > 0) {
      depthwise_row<kKernel, 1, 2>(row, filter, std::make_index_sequence<kWidest + 1 - kNarrowestPair>());
      return true;
    }
  }
  depthwise_row<kKernel, kStride, 1>(row, filter, std::make_index_sequence<kWidest>());
  return true;
}

void depthwise(const WindowRow& row, const DepthwiseFilter& filter) {
  const size_t channels = row.channels;
  const bool is_better_flat = has_few_channels(channels, kLanes) && is_flat(row) && row.columns.size() > 2 * kLanes;
  const bool is_tiled =
      (kHasCheapMasks || channels >= kLanes) && !is_better_flat &&
      (try_depthwise<3, 1>(row, filter) || try_depthwise<3, 2>(row, filter) || try_depthwise<5, 1>(row, filter) ||
       try_depthwise<5, 2>(row, filter) || try_depthwise<7, 1>(row, filter));
  if (!is_tiled) depthwise_any(row, filter);
  if (runs_in_registers(filter.activation)) return;
  for (size_t y = 0; y < (filter.second_row > 0 ? 2 : 1); ++y) {
    const OutRows pixels = row.output.from(row.columns.begin, y * filter.second_row);
    kElementwise.unary(filter.activation, pixels, pixels, row.columns.size(), row.channels);
  }
}

// A window of kRows by kTaps, or of `rows` by `taps` where those are 0. Unless masks are cheap, only that one takes
// less than a vector of channels.
template <bool kIsMax, size_t kRows, size_t kTaps>
HWY_INLINE void pool_pixel(const WindowRow& row, size_t start, size_t taps, Vec scale, float* to) {
  constexpr bool kIsWhole = !kHasCheapMasks && kRows > 0;
  const size_t rows = kRows == 0 ? row.input_rows : kRows;
  const size_t tap_stride = static_cast<size_t>(row.across.dilation) * row.pixel_stride;
  for (size_t next = 0; next < row.channels; next += kLanes) {
    const size_t channel = overlapping_start(next, row.channels);
    const Part part = kIsWhole ? Part(kLanes) : part_at(channel, row.channels);
    Vec result = splat(kIsMax ? -kInfinity : 0);
    auto has_nan = hn::MaskFalse(kFloats);
    HWY_UNROLL(3)
    for (size_t y = 0; y < rows; ++y) {
      HWY_UNROLL(3)
      for (size_t tap = 0; tap < (kTaps == 0 ? taps : kTaps); ++tap) {
        const Vec value = part.load(row.inputs[y] + start + tap * tap_stride + channel);
        result = kIsMax ? hn::Max(result, value) : hn::Add(result, value);
        if constexpr (kIsMax) has_nan = hn::Or(has_nan, hn::IsNaN(value));
      }
    }
    part.store(kIsMax ? hn::IfThenElse(has_nan, hn::NaN(kFloats), result) : hn::Mul(result, scale), to + channel);
  }
}

template <bool kIsMax>
void pool_row(const WindowRow& shared_row, bool counts_padding, size_t divisor_rows) {
  // Copies, which the stores cannot alias.
  const WindowAxis across = shared_row.across;
  WindowRow row{across,
                shared_row.columns,
                shared_row.channels,
                shared_row.inputs,
                shared_row.input_rows,
                shared_row.pixel_stride,
                shared_row.output};
  const size_t channels = row.channels;
  const Range flat = is_flat(row) ? across.inner(row.columns) : Range{};
  size_t pixels = 1;
  for (size_t column = row.columns.begin; column < row.columns.end; column += pixels) {
    pixels = column == flat.begin ? std::max<size_t>(flat.size(), 1) : 1;
    row.channels = pixels * channels;
    const bool can_unroll = kHasCheapMasks || row.channels >= kLanes;
    const auto x = static_cast<ptrdiff_t>(column);
    const WindowAxis::Taps taps = across.taps(x);
    const auto count = static_cast<size_t>(taps.count);
    const size_t divisor = divisor_rows * (counts_padding ? static_cast<size_t>(across.padded_taps(x)) : count);
    const Vec scale = splat(kIsMax ? 1 : 1 / static_cast<float>(std::max<size_t>(divisor, 1)));
    const size_t start = static_cast<size_t>(taps.start) * row.pixel_stride;
    float* to = row.output.row(column);
    if (can_unroll && row.input_rows == 2 && count == 2) {
      pool_pixel<kIsMax, 2, 2>(row, start, count, scale, to);
    } else if (can_unroll && row.input_rows == 3 && count == 3) {
      pool_pixel<kIsMax, 3, 3>(row, start, count, scale, to);
    } else {
      pool_pixel<kIsMax, 0, 0>(row, start, count, scale, to);
    }
  }
}

void pool(const WindowRow& row, op::PoolKind kind, size_t divisor_rows) {
  if (kind == op::PoolKind::kMax) return pool_row<true>(row, false, divisor_rows);
  pool_row<false>(row, kind == op::PoolKind::kAveragePadded, divisor_rows);
}

}  // namespace

const WindowKernels kWindow = {depthwise, block_start, can_pair, pool};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
