// The micro-kernel's tiles, for any arithmetic. Only gemm.cc and narrow_gemm.cc include this.
//
// An Arithmetic has a type Sum, which takes kSumRegisters registers and needs kSpareRegisters more to be added to;
// start(product, vector of the panel); multiply_add(left, right, sum); and, if kIsInteger, total(sum).
#pragma once

#include <cstring>
#include <utility>

#include "core/backends/cpu/kernels/gemm.h"
#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {

inline constexpr size_t kMaxVectors = kRegisters == 32 ? 4 : 3;
inline constexpr bool kCanFold = kLanes >= 8;

// With AVX2, a panel that stays in the first-level cache is up to a tenth quicker in tiles that take several depths at
// a time. Three vectors then go with three rows, though four would fit.
inline constexpr bool kHasShallowTiles = kLanes == 8 && kRegisters == 16;
inline constexpr size_t kMaxShallowDepth = 256;
inline constexpr size_t kShallowRun = 4;

// A tile's sums share the vector registers with one step of the panel and one broadcast. Each row also needs a
// general register for its pointer, and 32-bit processors have few of those.
template <class Arithmetic>
constexpr size_t max_rows(size_t vectors) {
  if (kRegisters == 8) return vectors == 1 ? 3 : 2;
  const size_t free = kRegisters - 1 - vectors - Arithmetic::kSpareRegisters;
  return std::min<size_t>(sizeof(void*) == 8 ? 8 : 6, free / (vectors * Arithmetic::kSumRegisters));
}

HWY_INLINE Vec bias_of(const PanelProduct& product, size_t vector) {
  return product.bias != nullptr ? load(product.bias + vector * kLanes) : hn::Zero(kFloats);
}

// What the kinds of arithmetic that add up in float32 share.
struct FloatSums {
  using Sum = Vec;
  static constexpr bool kIsInteger = false;
  static constexpr size_t kSumRegisters = 1;
  static constexpr size_t kSpareRegisters = 0;
  static HWY_INLINE Vec start(const PanelProduct& product, size_t vector) { return bias_of(product, vector); }
};

// Gives the results times `factor`.
template <class Arithmetic, size_t kRows, size_t kVectors>
HWY_INLINE void rescale_tile(const PanelProduct& product, size_t row, const typename Arithmetic::Sum* sums,
                             float factor, Vec* results) {
  // In passes, since there are too few registers left for the scales of rows and of columns at once.
  const Rescale& rescale = *product.rescale;
  const float* row_scale = rescale.row_scales.row(row);
  OARLOCK_UNROLL
  for (size_t i = 0; i < kRows * kVectors; ++i) results[i] = Arithmetic::total(sums[i]);
  float shared = factor;
  if (rescale.row_scales.stride == 0) {
    shared *= *row_scale;
  } else {
    OARLOCK_UNROLL
    for (size_t r = 0; r < kRows; ++r, row_scale += rescale.row_scales.stride) {
      OARLOCK_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        results[r * kVectors + v] = hn::Mul(results[r * kVectors + v], splat(*row_scale));
    }
  }
  OARLOCK_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    const Vec scales = hn::Mul(load(rescale.column_scales + v * kLanes), splat(shared));
    const Vec bias = hn::Mul(bias_of(product, v), splat(factor));
    OARLOCK_UNROLL
    for (size_t r = 0; r < kRows; ++r) results[r * kVectors + v] = hn::MulAdd(results[r * kVectors + v], scales, bias);
  }
}

// `inverse` makes steps of the tile's values. It is 1 if they are steps already.
template <size_t kCount>
HWY_INLINE void snap_in_registers(const Grid& grid, float inverse, Vec (&tile)[kCount]) {
  if (grid.step == 0) return;
  if (inverse != 1) {
    OARLOCK_UNROLL
    for (size_t i = 0; i < kCount; ++i) tile[i] = hn::Mul(tile[i], splat(inverse));
  }
  OARLOCK_UNROLL
  for (size_t i = 0; i < kCount; ++i) {
    tile[i] = hn::Mul(round_within(tile[i], splat(grid.low), splat(grid.high)), splat(grid.step));
  }
}

// kFold consecutive floats, repeated across a vector.
template <size_t kFold>
HWY_INLINE Vec repeat(const float* from) {
  if constexpr (kFold == 1) {
    return splat_bits(from);
  } else if constexpr (kFold == 2) {
    double pair = 0;
    std::memcpy(&pair, from, sizeof(pair));
    return hn::BitCast(kFloats,
                       hn::Set(hn::Repartition<std::conditional_t<kFold == 2, double, float>, Floats>(), pair));
  } else {
    return kFold == 4 ? hn::LoadDup128(kFloats, from) : load(from);
  }
}

HWY_INLINE Vec add_pairs(Vec low, Vec high) {
  return hn::Add(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
}

// Vector `index` of a row's results, from the row's sums.
template <size_t kVectors, size_t kFold>
HWY_INLINE Vec unfold(const Vec* sums, size_t index) {
  if constexpr (kFold == 1) return sums[index];
  if constexpr (kFold == 2 && kVectors > 1) {
    if (index == 0) return hn::Add(sums[0], hn::Reverse2(kFloats, sums[1]));
  }
  Vec results = add_pairs(sums[2 * index], sums[std::min(2 * index + 1, kVectors - 1)]);
  OARLOCK_UNROLL
  for (size_t added = 2; added < kFold; added *= 2) results = add_pairs(results, results);
  return results;
}

// Fetches the upcoming weights a little at every step, so that they arrive spread over the whole product.
struct Prefetcher {
  uintptr_t address;
  size_t stride;
};

template <class Arithmetic, size_t kRows, size_t kVectors, size_t kFold>
HWY_INLINE void add_step(const float* const* starts, ptrdiff_t offset, const float* step,
                         typename Arithmetic::Sum* sums) {
  Vec weights[kVectors];
  OARLOCK_UNROLL
  for (size_t v = 0; v < kVectors; ++v) weights[v] = load(step + v * kLanes);
  OARLOCK_UNROLL
  for (size_t r = 0; r < kRows; ++r) {
    const Vec value = repeat<kFold>(starts[r] + offset);
    OARLOCK_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      sums[r * kVectors + v] = Arithmetic::multiply_add(value, weights[v], sums[r * kVectors + v]);
    }
  }
}

// A lone row has too few sums to hide the latency of its multiply-adds, so consecutive steps go to different ones.
// This takes all but the last few steps of a contiguous row, and returns the depth that it has reached.
template <class Arithmetic, size_t kVectors, size_t kFold>
HWY_INLINE size_t add_steps_in_chains(const float* row, size_t depth, const float*& step, Vec* sums) {
  constexpr size_t kChains = kRegisters == 8 || kVectors == 4 ? 2 : (kVectors == 3 ? 3 : 4);
  const size_t taken = (depth - 1) / (kChains * kFold) * (kChains * kFold);
  Vec others[(kChains - 1) * kVectors];
  OARLOCK_UNROLL
  for (Vec& sum : others) sum = hn::Zero(kFloats);
  for (const float* const end = row + taken; row != end;) {
    OARLOCK_UNROLL
    for (size_t chain = 0; chain < kChains; ++chain, row += kFold, step += kVectors * kLanes) {
      add_step<Arithmetic, 1, kVectors, kFold>(&row, 0, step, chain == 0 ? sums : others + (chain - 1) * kVectors);
    }
  }
  OARLOCK_UNROLL
  for (size_t i = 0; i < (kChains - 1) * kVectors; ++i) sums[i % kVectors] = hn::Add(sums[i % kVectors], others[i]);
  return taken;
}

// Computes `tiles` tiles of kRows rows each, from `row` on. More than one step at a time needs contiguous rows.
template <class Arithmetic, size_t kRows, size_t kVectors, size_t kFold, size_t kSteps = 1>
HWY_NOINLINE void multiply_tiles(const PanelProduct& product, size_t row, size_t tiles, Prefetcher& prefetcher) {
  constexpr size_t kResults = (kVectors + kFold - 1) / kFold;
  constexpr bool kPrefetches = kVectors > 1 && kRows > 2 && sizeof(void*) == 8;
  const Part last(product.shape.columns - (kResults - 1) * kLanes);
  const GatheredRows left = product.left;
  const int32_t* const depth_end = left.depth_offsets + product.depth;
  uintptr_t upcoming = prefetcher.address;
  const size_t upcoming_stride = prefetcher.stride;
  Snaps snaps = Arithmetic::kIsInteger ? product.rescale->snaps : Snaps{};
  // The first rounding costs less, since rescaling can leave the results in its steps.
  if (product.addend.data == nullptr && product.activation.is_identity() && snaps.before_addend.step == 0) {
    snaps = {snaps.after_activation, {}};
  }
  [[maybe_unused]] const float first_inverse = snaps.before_addend.step != 0 ? 1 / snaps.before_addend.step : 1;
  [[maybe_unused]] const float last_inverse = snaps.after_activation.step != 0 ? 1 / snaps.after_activation.step : 1;

  for (; tiles > 0; --tiles, row += kRows) {
    const float* starts[kRows];
    if (left.row_offsets != nullptr) {
      OARLOCK_UNROLL
      for (size_t r = 0; r < kRows; ++r) starts[r] = left.rows.data + left.row_offsets[row + r];
    } else {
      OARLOCK_UNROLL
      for (size_t r = 0; r < kRows; ++r) starts[r] = left.rows.row(row + r);
    }
    typename Arithmetic::Sum sums[kRows * kVectors];
    OARLOCK_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const typename Arithmetic::Sum first = Arithmetic::start(product, v);
      OARLOCK_UNROLL
      for (size_t r = 0; r < kRows; ++r) sums[r * kVectors + v] = first;
    }

    const float* step = product.panel;
    const int32_t* depth = left.depth_offsets;
    if constexpr (kRows == 1 && !Arithmetic::kIsInteger) {
      if (product.is_left_contiguous) {
        depth += add_steps_in_chains<Arithmetic, kVectors, kFold>(starts[0], product.depth, step, sums);
      }
    }
    do {
      const ptrdiff_t offset = *depth;
      OARLOCK_UNROLL
      for (size_t i = 0; i < kSteps; ++i, step += kVectors * kLanes) {
        add_step<Arithmetic, kRows, kVectors, kFold>(starts, offset + static_cast<ptrdiff_t>(i * kFold), step, sums);
      }
      if constexpr (kPrefetches) {
        prefetch_to_l2(upcoming);
        upcoming += upcoming_stride;
      }
      depth += kSteps * kFold;
    } while (depth != depth_end);

    Vec results[kRows * kResults];
    if constexpr (Arithmetic::kIsInteger) {
      rescale_tile<Arithmetic, kRows, kVectors>(product, row, sums, first_inverse, results);
      snap_in_registers(snaps.before_addend, 1, results);
    } else {
      OARLOCK_UNROLL
      for (size_t i = 0; i < kRows * kResults; ++i) {
        results[i] = unfold<kVectors, kFold>(sums + i / kResults * kVectors, i % kResults);
      }
    }
    if (const InRows addend = product.addend.from(row); addend.data != nullptr) {
      OARLOCK_UNROLL
      for (size_t i = 0; i < kRows * kResults; ++i) {
        const float* from = addend.row(i / kResults) + i % kResults * kLanes;
        results[i] = hn::Add(results[i], i % kResults == kResults - 1 ? last.load(from) : load(from));
      }
    }
    activate_in_registers(product.activation, results);
    if constexpr (Arithmetic::kIsInteger) snap_in_registers(snaps.after_activation, last_inverse, results);
    const size_t stride = product.output.stride;
    float* to = product.output.row(row);
    OARLOCK_UNROLL
    for (size_t r = 0; r < kRows; ++r, to += stride) {
      OARLOCK_UNROLL
      for (size_t v = 0; v + 1 < kResults; ++v) store(results[r * kResults + v], to + v * kLanes);
      last.store(results[r * kResults + kResults - 1], to + (kResults - 1) * kLanes);
    }
  }
  prefetcher.address = upcoming;
}

template <class Arithmetic, size_t kVectors, size_t kFold, size_t... kIndices>
void multiply_rows(const PanelProduct& product, std::index_sequence<kIndices...> /*tile heights*/) {
  using Tiles = void (*)(const PanelProduct&, size_t, size_t, Prefetcher&);
  static constexpr Tiles kByHeight[] = {multiply_tiles<Arithmetic, kIndices + 1, kVectors, kFold>...};
  constexpr size_t kTallest = sizeof...(kIndices);

  // Tiles differ by at most one row, since a short one would be limited by its loads.
  const size_t tiles = (product.rows + kTallest - 1) / kTallest;
  size_t height = kTallest;
  while (tiles * height > product.rows) --height;
  const size_t taller = product.rows - tiles * height;

  Prefetcher prefetcher{reinterpret_cast<uintptr_t>(&product), 0};  // Already in the cache, so it costs nothing.
  // A lone tile reads its weights as fast as they can arrive.
  if (product.upcoming_bytes > 0 && tiles > 1) {
    const size_t steps = tiles * (product.depth / kFold);
    prefetcher = {reinterpret_cast<uintptr_t>(product.upcoming),
                  std::min<size_t>(64, (product.upcoming_bytes + steps - 1) / steps)};
  }
  if constexpr (kHasShallowTiles && ((kVectors == 3 && kFold == 1) || (kVectors > 1 && kFold == 2))) {
    constexpr size_t kRows = kVectors == 3 ? 3 : 6;
    constexpr size_t kSteps = kShallowRun / kFold;
    if (product.is_left_contiguous && product.depth <= kMaxShallowDepth && product.depth % kShallowRun == 0 &&
        product.rows >= 4 * kRows) {
      const size_t whole = product.rows / kRows;
      prefetcher.stride = std::min<size_t>(64, prefetcher.stride * kSteps);
      multiply_tiles<Arithmetic, kRows, kVectors, kFold, kSteps>(product, 0, whole, prefetcher);
      if (const size_t rest = product.rows % kRows) kByHeight[rest - 1](product, whole * kRows, 1, prefetcher);
      return;
    }
  }
  if (taller > 0) kByHeight[height](product, 0, taller, prefetcher);
  kByHeight[height - 1](product, taller * (height + 1), tiles - taller, prefetcher);
}

template <class Arithmetic, size_t kVectors, size_t kFold>
void multiply_rows(const PanelProduct& product) {
  multiply_rows<Arithmetic, kVectors, kFold>(product, std::make_index_sequence<max_rows<Arithmetic>(kVectors)>());
}

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
