#include "core/backends/cpu/kernels/stem.h"

#include <utility>

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {

#if HWY_TARGET <= HWY_AVX2 && HWY_ARCH_X86_64

namespace {

constexpr size_t kGroup = kLanes / 2;                     // The most channels of a tile.
constexpr size_t kMaxVectors = kRegisters == 32 ? 2 : 3;  // Of pixels.

// Stores up to a vector of pixels, from a vector for each channel.
template <size_t kChannels>
HWY_INLINE void store_pixels(const Vec* channels, size_t pixels, OutRows output) {
  Vec pairs[kGroup];
  OARLOCK_UNROLL
  for (size_t i = 0; i < kGroup; ++i) pairs[i] = channels[std::min(i, kChannels - 1)];
  const hn::Half<Floats> half;
  if constexpr (kGroup == 4) {
    transpose_blocks(pairs);
    float* to = output.data;
    OARLOCK_UNROLL
    for (size_t pixel = 0; pixel < kLanes; ++pixel, to += output.stride) {
      if (pixel == pixels) return;
      const Vec pair = pairs[pixel % kGroup];
      hn::StoreU(pixel < kGroup ? hn::LowerHalf(half, pair) : hn::UpperHalf(half, pair), half, to);
    }
    return;
  }
  transpose_rows(pairs);
  if (kChannels == kGroup && output.stride == kGroup && pixels == kLanes) {
    OARLOCK_UNROLL
    for (size_t i = 0; i < kGroup; ++i) store(pairs[i], output.data + i * kLanes);
    return;
  }
  const auto mask = hn::FirstN(half, kChannels);
  float* to = output.data;
  OARLOCK_UNROLL
  for (size_t pixel = 0; pixel < kLanes; ++pixel, to += output.stride) {
    if (pixel == pixels) return;
    const Vec pair = pairs[pixel / 2];
    hn::BlendedStore(pixel % 2 == 0 ? hn::LowerHalf(half, pair) : hn::UpperHalf(half, pair), mask, half, to);
  }
}

template <size_t kChannels, size_t kVectors>
HWY_NOINLINE void convolve_tile(const StemRow& row, size_t x, size_t channel) {
  const float* weights = row.weights + channel;
  Vec sums[kVectors * kChannels];
  OARLOCK_UNROLL
  for (size_t i = 0; i < kVectors * kChannels; ++i) sums[i] = splat(weights[i % kChannels]);
  const float* input = row.input + x;
  for (size_t k = 0; k < row.depth; ++k) {
    weights += row.channels;
    Vec values[kVectors];
    OARLOCK_UNROLL
    for (size_t v = 0; v < kVectors; ++v) values[v] = load(input + row.offsets[k] + v * kLanes);
    OARLOCK_UNROLL
    for (size_t c = 0; c < kChannels; ++c) {
      const Vec weight = splat(weights[c]);
      OARLOCK_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        sums[v * kChannels + c] = hn::MulAdd(values[v], weight, sums[v * kChannels + c]);
    }
  }
  activate_in_registers(row.activation, sums);
  OARLOCK_UNROLL
  for (size_t v = 0; v < kVectors; ++v, x += kLanes) {
    store_pixels<kChannels>(sums + v * kChannels, std::min(kLanes, row.pixels - x), row.output.from(x, channel));
  }
}

using Tile = void (*)(const StemRow&, size_t, size_t);

template <size_t... kIndices>
Tile tile_of(size_t channels, size_t vectors, std::index_sequence<kIndices...> /*tiles*/) {
  static constexpr Tile kTiles[] = {
      convolve_tile<kLeastStemChannels + kIndices / kMaxVectors, 1 + kIndices % kMaxVectors>...};
  return kTiles[(channels - kLeastStemChannels) * kMaxVectors + vectors - 1];
}

void convolve(const StemRow& row) {
  const size_t groups = (row.channels + kGroup - 1) / kGroup;
  const size_t channels = std::max((row.channels + groups - 1) / groups, kLeastStemChannels);
  for (size_t x = 0; x < row.pixels; x += kMaxVectors * kLanes) {
    const Tile tile = tile_of(channels, std::min(kMaxVectors, (row.pixels - x + kLanes - 1) / kLanes),
                              std::make_index_sequence<(kGroup + 1 - kLeastStemChannels) * kMaxVectors>());
    // The last group may overlap the one before.
    for (size_t i = 0; i < groups; ++i) tile(row, x, std::min(i * channels, row.channels - channels));
  }
  if (runs_in_registers(row.activation)) return;
  kElementwise.unary(row.activation, row.output, row.output, row.pixels, row.channels);
}

}  // namespace

const StemKernels kStem = {convolve};

#else

const StemKernels kStem = {nullptr};

#endif

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
