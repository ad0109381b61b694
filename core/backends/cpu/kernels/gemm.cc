#include "core/backends/cpu/kernels/gemm.h"

#include <cstring>
#include <utility>

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

constexpr size_t kMaxVectors = kRegisters == 32 ? 4 : 3;
constexpr bool kCanFold = kLanes >= 8;

// A tile's sums share the vector registers with one step of the panel and one broadcast. Each row also needs a
// general register for its pointer, and 32-bit processors have few of those.
constexpr size_t max_rows(size_t vectors) {
  if (kRegisters == 8) return vectors == 1 ? 3 : 2;
  return std::min<size_t>(sizeof(void*) == 8 ? 8 : 6, (kRegisters - 1 - vectors) / vectors);
}

// kFold consecutive floats, repeated across a vector.
template <size_t kFold>
HWY_INLINE Vec repeat(const float* from) {
  if constexpr (kFold == 1) {
    return splat(*from);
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

// Computes `tiles` tiles of kRows rows each, from `row` on.
template <size_t kRows, size_t kVectors, size_t kFold>
HWY_NOINLINE void multiply_tiles(const PanelProduct& product, size_t row, size_t tiles, Prefetcher& prefetcher) {
  constexpr size_t kResults = (kVectors + kFold - 1) / kFold;
  constexpr bool kPrefetches = kVectors > 1 && kRows > 2 && sizeof(void*) == 8;
  const Part last(product.shape.columns - (kResults - 1) * kLanes);
  const GatheredRows left = product.left;
  const int32_t* const depth_end = left.depth_offsets + product.depth;
  uintptr_t upcoming = prefetcher.address;
  const size_t upcoming_stride = prefetcher.stride;

  for (; tiles > 0; --tiles, row += kRows) {
    const float* starts[kRows];
    if (left.row_offsets != nullptr) {
      OARLOCK_UNROLL
      for (size_t r = 0; r < kRows; ++r) starts[r] = left.rows.data + left.row_offsets[row + r];
    } else {
      OARLOCK_UNROLL
      for (size_t r = 0; r < kRows; ++r) starts[r] = left.rows.row(row + r);
    }
    Vec sums[kRows * kVectors];
    OARLOCK_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const Vec bias = product.bias != nullptr ? load(product.bias + v * kLanes) : hn::Zero(kFloats);
      OARLOCK_UNROLL
      for (size_t r = 0; r < kRows; ++r) sums[r * kVectors + v] = bias;
    }

    const float* step = product.panel;
    const int32_t* depth = left.depth_offsets;
    do {
      const ptrdiff_t offset = *depth;
      Vec weights[kVectors];
      OARLOCK_UNROLL
      for (size_t v = 0; v < kVectors; ++v) weights[v] = load(step + v * kLanes);
      OARLOCK_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        const Vec value = repeat<kFold>(starts[r] + offset);
        OARLOCK_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          sums[r * kVectors + v] = hn::MulAdd(value, weights[v], sums[r * kVectors + v]);
        }
      }
      if constexpr (kPrefetches) {
        prefetch_to_l2(upcoming);
        upcoming += upcoming_stride;
      }
      step += kVectors * kLanes;
      depth += kFold;
    } while (depth != depth_end);

    Vec results[kRows * kResults];
    OARLOCK_UNROLL
    for (size_t i = 0; i < kRows * kResults; ++i) {
      results[i] = unfold<kVectors, kFold>(sums + i / kResults * kVectors, i % kResults);
    }
    if (const InRows addend = product.addend.from(row); addend.data != nullptr) {
      OARLOCK_UNROLL
      for (size_t i = 0; i < kRows * kResults; ++i) {
        const float* from = addend.row(i / kResults) + i % kResults * kLanes;
        results[i] = hn::Add(results[i], i % kResults == kResults - 1 ? last.load(from) : load(from));
      }
    }
    activate_in_registers(product.activation, results);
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

template <size_t kVectors, size_t kFold, size_t... kIndices>
void multiply_rows(const PanelProduct& product, std::index_sequence<kIndices...> /*tile heights*/) {
  using Tiles = void (*)(const PanelProduct&, size_t, size_t, Prefetcher&);
  static constexpr Tiles kByHeight[] = {multiply_tiles<kIndices + 1, kVectors, kFold>...};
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
  if (taller > 0) kByHeight[height](product, 0, taller, prefetcher);
  kByHeight[height - 1](product, taller * (height + 1), tiles - taller, prefetcher);
}

template <size_t kVectors, size_t kFold>
void multiply_panel(const PanelProduct& product) {
  if constexpr (kVectors <= kMaxVectors && (kFold == 1 || kCanFold)) {
    multiply_rows<kVectors, kFold>(product, std::make_index_sequence<max_rows(kVectors)>());
  }
}

void multiply(const PanelProduct& product) {
  using Multiply = void (*)(const PanelProduct&);
  static constexpr Multiply kByFoldAndVectors[4][4] = {
      {multiply_panel<1, 1>, multiply_panel<2, 1>, multiply_panel<3, 1>, multiply_panel<4, 1>},
      {multiply_panel<1, 2>, multiply_panel<2, 2>, multiply_panel<3, 2>},
      {multiply_panel<1, 4>, multiply_panel<2, 4>},
      {multiply_panel<1, kLanes>, multiply_panel<2, kLanes>},
  };
  const PanelShape& shape = product.shape;
  kByFoldAndVectors[std::min(shape.fold / 2, 3U)][shape.vectors - 1](product);
  if (!runs_in_registers(product.activation)) {
    kElementwise.unary(product.activation, product.output, product.output, product.rows, shape.columns);
  }
}

template <size_t kFold>
void scale_steps(size_t vectors, const float* panel, const float* factors, size_t depth, float* scaled) {
  if constexpr (kFold == 1 || kCanFold) {
    for (size_t k = 0; k < depth; k += kFold) {
      const Vec factor = repeat<kFold>(factors + k);
      for (size_t v = 0; v < vectors; ++v, panel += kLanes, scaled += kLanes)
        store(hn::Mul(load(panel), factor), scaled);
    }
  }
}

void scale_panel(const PanelShape& shape, const float* panel, const float* factors, size_t depth, float* scaled) {
  if (shape.fold == 1) return scale_steps<1>(shape.vectors, panel, factors, depth, scaled);
  if (shape.fold == 2) return scale_steps<2>(shape.vectors, panel, factors, depth, scaled);
  if (shape.fold == 4) return scale_steps<4>(shape.vectors, panel, factors, depth, scaled);
  scale_steps<kLanes>(shape.vectors, panel, factors, depth, scaled);
}

}  // namespace

const GemmKernels kGemm = {kLanes, kMaxVectors, kCanFold, multiply, scale_panel};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
