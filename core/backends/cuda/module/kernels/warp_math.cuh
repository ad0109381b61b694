// A warp's product of 16 rows and 8 columns over one chunk, for each Math.
//
// Lane 4g + t supplies piece t of rows g and g + 8, and of column g. It receives columns 2t and 2t + 1 of those
// two rows. The tensor cores number a lane's elements differently, but a sum does not depend on its order, so
// operands come straight from 16-byte loads.
#pragma once

#include "core/backends/cuda/module/kernels/common.cuh"

namespace oarlock::cuda {

OARLOCK_DEVICE int lane_index() { return threadIdx.x & 31; }
OARLOCK_DEVICE int lane_row() { return lane_index() >> 2; }
OARLOCK_DEVICE int lane_piece() { return threadIdx.x & 3; }

// Zeros, and no access, unless `valid`. It never branches, so a warp keeps many loads in flight.
OARLOCK_DEVICE uint4 load_piece(const void* from, bool valid) {
  uint4 piece = {};
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global.v4.u32 {%0, %1, %2, %3}, [%4]; }"
               : "+r"(piece.x), "+r"(piece.y), "+r"(piece.z), "+r"(piece.w)
               : "l"(from), "r"(static_cast<int>(valid)));
  return piece;
}

// Where the weights of output n lie in a packed matrix. Within each set of 32 the order is such that a lane
// which multiplies by all 32 rows receives eight neighbouring outputs. The function is its own inverse.
OARLOCK_DEVICE int packed_row(int n) { return (n & ~30) | (n & 6) << 2 | (n >> 2 & 6); }

// The output that column g of tile j stands for, if a lane is to receive runs of kRun neighbouring outputs.
template <int kRun>
OARLOCK_DEVICE int output_of(int j, int g) {
  constexpr int kTiles = kRun / 2;
  return j / kTiles * kTiles * 8 + g / 2 * kRun + j % kTiles * 2 + g % 2;
}

struct RowPair {
  uint4 upper, lower;
};

struct PlainSums {
  Floats<4> values;
  OARLOCK_DEVICE float get(int i) const { return values[i]; }
  OARLOCK_DEVICE void scale(int i, float factor) { values[i] *= factor; }
};

// Runs `instruction` on both halves of a chunk.
#define OARLOCK_MMA_CHUNK(instruction, sums, rows, column)                                                    \
  asm(instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%12, %13}, {%0, %1, %2, %3};\n" instruction          \
                  " {%0, %1, %2, %3}, {%8, %9, %10, %11}, {%14, %15}, {%0, %1, %2, %3};"                      \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                            \
      : "r"(rows.upper.x), "r"(rows.lower.x), "r"(rows.upper.y), "r"(rows.lower.y), "r"(rows.upper.z),        \
        "r"(rows.lower.z), "r"(rows.upper.w), "r"(rows.lower.w), "r"(column.x), "r"(column.y), "r"(column.z), \
        "r"(column.w))

template <Math kMath>
struct WarpMath;

// `rounded` is for columns that were not packed.
struct UnconvertedOperands {
  using Sums = PlainSums;
  OARLOCK_DEVICE static uint4 rounded(uint4 piece) { return piece; }
  OARLOCK_DEVICE static RowPair rows(uint4 upper, uint4 lower) { return {upper, lower}; }
  OARLOCK_DEVICE static uint4 column(uint4 piece) { return piece; }
};

template <>
struct WarpMath<Math::kHalf> : UnconvertedOperands {
  using Element = half;

  OARLOCK_DEVICE static void multiply(Sums& sums, const RowPair& rows, uint4 column) {
#if __CUDA_ARCH__ >= 800
    OARLOCK_MMA_CHUNK("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", sums.values, rows, column);
#else
    const auto quarter = [&](unsigned upper, unsigned lower, unsigned b) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+f"(sums.values[0]), "+f"(sums.values[1]), "+f"(sums.values[2]), "+f"(sums.values[3])
          : "r"(upper), "r"(lower), "r"(b));
    };
    quarter(rows.upper.x, rows.lower.x, column.x);
    quarter(rows.upper.y, rows.lower.y, column.y);
    quarter(rows.upper.z, rows.lower.z, column.z);
    quarter(rows.upper.w, rows.lower.w, column.w);
#endif
  }
};

#if __CUDA_ARCH__ >= 800

OARLOCK_DEVICE unsigned round_to_tf32(unsigned bits) {
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
  return bits;
}

OARLOCK_DEVICE void multiply_tf32(Floats<4>& sums, const RowPair& rows, uint4 column) {
  OARLOCK_MMA_CHUNK("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", sums, rows, column);
}

template <>
struct WarpMath<Math::kTf32> : UnconvertedOperands {
  using Element = float;

  OARLOCK_DEVICE static uint4 rounded(uint4 piece) {
    return {round_to_tf32(piece.x), round_to_tf32(piece.y), round_to_tf32(piece.z), round_to_tf32(piece.w)};
  }
  OARLOCK_DEVICE static RowPair rows(uint4 upper, uint4 lower) { return {rounded(upper), rounded(lower)}; }
  OARLOCK_DEVICE static void multiply(Sums& sums, const RowPair& rows, uint4 column) {
    multiply_tf32(sums.values, rows, column);
  }
};

// Each operand is split into a high and a low tf32 number, and three of the four products are summed; the fourth
// is below float32's last bit. Tensor cores truncate their sums, so the large products are added outside them
// (Ootomo and Yokota, 2022).
template <>
struct WarpMath<Math::kExact> {
  using Element = float;
  struct Sums {
    Floats<4> values, corrections;
    // An infinite operand has no low part, and makes the correction NaN.
    OARLOCK_DEVICE float get(int i) const { return isinf(values[i]) ? values[i] : values[i] + corrections[i]; }
    OARLOCK_DEVICE void scale(int i, float factor) {
      values[i] *= factor;
      corrections[i] *= factor;
    }
  };
  template <class Part>
  struct Split {
    Part high, low;
  };

  OARLOCK_DEVICE static uint4 rounded(uint4 piece) { return piece; }
  OARLOCK_DEVICE static Split<uint4> column(uint4 piece) {
    const auto whole = bits_as<Run<unsigned, 4>>(piece);
    Run<unsigned, 4> high;
    Floats<4> low;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      high[i] = (whole[i] + 0x1000U) & 0xffffe000U;
      low[i] = __uint_as_float(whole[i]) - __uint_as_float(high[i]);
    }
    return {bits_as<uint4>(high), bits_as<uint4>(low)};
  }
  OARLOCK_DEVICE static Split<RowPair> rows(uint4 upper, uint4 lower) {
    const Split<uint4> first = column(upper), second = column(lower);
    return {{first.high, second.high}, {first.low, second.low}};
  }
  OARLOCK_DEVICE static void multiply(Sums& sums, const Split<RowPair>& rows, const Split<uint4>& column) {
    Floats<4> product = {};
    multiply_tf32(product, rows.high, column.high);
    multiply_tf32(sums.corrections, rows.low, column.high);
    multiply_tf32(sums.corrections, rows.high, column.low);
    add_to(sums.values, product);
  }
};

#else

OARLOCK_DEVICE unsigned round_to_tf32(unsigned bits) { return bits; }

// Cards without tf32 collect whole chunks from the other lanes, and multiply in float32.
struct ScalarMath : UnconvertedOperands {
  using Element = float;
  using ChunkPair = Run<Floats<16>, 2>;

  OARLOCK_DEVICE static Floats<16> collect(uint4 piece, int row) {
    const auto values = bits_as<Floats<4>>(piece);
    Floats<16> chunk;
#pragma unroll
    for (int k = 0; k < 16; ++k) chunk[k] = __shfl_sync(kAllLanes, values[k % 4], row * 4 + k / 4);
    return chunk;
  }
  OARLOCK_DEVICE static ChunkPair rows(uint4 upper, uint4 lower) {
    return {collect(upper, lane_row()), collect(lower, lane_row())};
  }
  OARLOCK_DEVICE static ChunkPair column(uint4 piece) {
    return {collect(piece, 2 * lane_piece()), collect(piece, 2 * lane_piece() + 1)};
  }
  OARLOCK_DEVICE static void multiply(Sums& sums, const ChunkPair& rows, const ChunkPair& columns) {
#pragma unroll
    for (int k = 0; k < 64; ++k) sums.values[k % 4] += rows[k % 4 / 2][k / 4] * columns[k % 2][k / 4];
  }
};

template <>
struct WarpMath<Math::kTf32> : ScalarMath {};
template <>
struct WarpMath<Math::kExact> : ScalarMath {};

#endif

// The lane's run of outputs in its upper (0) or lower (1) row, from kRun / 2 tiles. See output_of.
template <int kRun, class Sums>
OARLOCK_DEVICE Floats<kRun> run_of(const Sums* tiles, int row) {
  Floats<kRun> run;
#pragma unroll
  for (int i = 0; i < kRun; ++i) run[i] = tiles[i / 2].get(2 * row + i % 2);
  return run;
}

// Starts those sums from `run`.
template <int kRun, class Sums>
OARLOCK_DEVICE void start_from(Sums* tiles, int row, const Floats<kRun>& run) {
#pragma unroll
  for (int i = 0; i < kRun; ++i) tiles[i / 2].values[2 * row + i % 2] = run[i];
}

// A packed matrix of weights.
struct PackedWeights {
  const uint4* pieces;
  int outputs, chunks;

  // Starts to copy `count` chunks of `tiles` column tiles to shared memory, as [chunk][tile][lane].
  template <int kRun>
  OARLOCK_DEVICE void start_staging(uint4* to, int first_output, int tiles, int first_chunk, int count) const {
    for (int j = 0; j < tiles; ++j) {
      const int n = min(first_output + output_of<kRun>(j, lane_row()), outputs - 1);
      const uint4* row = pieces + (static_cast<size_t>(packed_row(n)) * chunks + first_chunk) * 4 + lane_piece();
      for (int c = threadIdx.x / 32; c < count; c += blockDim.x / 32) {
        start_copy(to + (c * tiles + j) * 32 + lane_index(), row + c * 4);
      }
    }
  }
};

// The biases of outputs [n, n + N). Those past the end are zero, as are all if there is no bias.
template <int N>
OARLOCK_DEVICE Floats<N> load_bias(const float* bias, int n, int outputs) {
  Floats<N> run;
#pragma unroll
  for (int i = 0; i < N; ++i) run[i] = bias != nullptr && n + i < outputs ? bias[n + i] : 0;
  return run;
}

// Calls `function` with a std::integral_constant that holds `math`.
template <class Function>
void with_math(Math math, const Function& function) {
  if (math == Math::kHalf) return function(std::integral_constant<Math, Math::kHalf>());
  if (math == Math::kTf32) return function(std::integral_constant<Math, Math::kTf32>());
  function(std::integral_constant<Math, Math::kExact>());
}

}  // namespace oarlock::cuda
