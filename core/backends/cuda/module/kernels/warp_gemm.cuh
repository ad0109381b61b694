// Implicit-GEMM convolution on mma.sync, made for short latency. A block stages its weights in shared memory while
// the kernel before it still runs; inputs then go straight to registers. Warps, and the blocks of a cluster, may
// share out the depth, and add up their sums through shared memory.
#pragma once

#include "core/backends/cuda/module/kernels/activation.cuh"
#include "core/backends/cuda/module/kernels/warp_math.cuh"
#include "core/backends/cuda/module/tiling.h"

namespace oarlock::cuda {

struct WarpGemmArguments {
  Gemm gemm;
  WarpTiling tiling;
  FloatArray output;
  const void* input;
  PackedWeights weights;
  const float* bias;
  const void* residual;
  Activator activator;
  Divisor splits, column_blocks, row_blocks, row_warps, owned_rows;
  Divisor output_width, output_height, tap_pieces, kernel_width;
  int rows, chunks_per_split;
  bool whole_runs;
};

// Where a piece of the depth lies, relative to a window's corner.
struct alignas(8) PiecePlace {
  int offset;
  short dy, dx;
};

// A window's corner. One that is far outside the image reads only zeros.
struct Corner {
  static constexpr int kNowhere = -(1 << 20);
  int offset, y, x;
};

OARLOCK_DEVICE Corner corner_of(const WarpGemmArguments& a, int row) {
  const Window& window = a.gemm.window;
  int image = row;
  const int x = a.output_width.peel(image) * window.x.stride - window.x.pad;
  const int y = a.output_height.peel(image) * window.y.stride - window.y.pad;
  return {((image * window.y.input + y) * window.x.input + x) * a.gemm.input_stride,
          row < a.rows ? y : Corner::kNowhere, x};
}

template <int kPiece>
OARLOCK_DEVICE PiecePlace place_of(const WarpGemmArguments& a, int piece) {
  const Window& window = a.gemm.window;
  const int channel = a.tap_pieces.peel(piece) * kPiece;
  const int dx = a.kernel_width.peel(piece) * window.x.dilation;
  const int dy = piece * window.y.dilation;
  // The padding at the end of the last chunk is marked by a negative offset.
  return {piece < window.y.kernel ? (dy * window.x.input + dx) * a.gemm.input_stride + channel : -1,
          static_cast<short>(dy), static_cast<short>(dx)};
}

// The same place in the shared memory of another block of the cluster.
OARLOCK_DEVICE float* in_block(float* shared, int rank) {
#if __CUDA_ARCH__ >= 900
  asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(rank));
#endif
  return shared;
}

template <Math kMath, int kRowTiles, int kColumnTiles>
__global__ void __launch_bounds__(WarpTiling::kMaxWarps * 32) warp_gemm(const __grid_constant__ WarpGemmArguments a) {
  using M = WarpMath<kMath>;
  using T = typename M::Element;
  constexpr int kRun = kColumnTiles % 2 == 0 ? 4 : 2;
  constexpr int kRuns = kColumnTiles * 2 / kRun;
  constexpr int kAhead = WarpTiling::chunks_ahead(kRowTiles);
  constexpr int kPitch = WarpTiling::sum_pitch(kColumnTiles);
  const Gemm& gemm = a.gemm;
  const WarpTiling& tiling = a.tiling;

  extern __shared__ uint4 shared[];
  auto* places = reinterpret_cast<PiecePlace*>(shared + tiling.slab * kColumnTiles * 32);
  auto* partial_sums = reinterpret_cast<float*>(places + tiling.slab * 4);

  int group = blockIdx.x;
  const int split = a.splits.peel(group);
  const int first_column = a.column_blocks.peel(group) * kColumnTiles * 8;
  const int first_row = a.row_blocks.peel(group) * tiling.row_warps * kRowTiles * 16;
  int depth_warp = threadIdx.x / 32;
  const int own_row = a.row_warps.peel(depth_warp) * kRowTiles * 16 + lane_row();
  const int own_column = first_column + lane_piece() * kRun;
  const int end_chunk = min((split + 1) * a.chunks_per_split, a.weights.chunks);

  PackedWeights weights = a.weights;
  weights.pieces += static_cast<size_t>(group) * gemm.weight_group_stride / piece_elements(kMath);
  int chunk = split * a.chunks_per_split;
  int count = min(tiling.slab, end_chunk - chunk);
  const auto stage = [&] {
    weights.start_staging<kRun>(shared, first_column, kColumnTiles, chunk, count);
    for (int i = threadIdx.x; i < count * 4; i += blockDim.x) {
      places[i] = place_of<piece_elements(kMath)>(a, chunk * 4 + i);
    }
  };
  stage();

  Corner corners[kRowTiles * 2];
#pragma unroll
  for (int r = 0; r < kRowTiles * 2; ++r) corners[r] = corner_of(a, first_row + own_row + r * 8);
  const T* input = static_cast<const T*>(a.input) + group * gemm.input_group_stride;
  const int output_offset = group * gemm.output_group_stride;

  // One of the warps that share a tile starts from the bias and the residual.
  const bool leads = split == 0 && depth_warp == 0;
  const float* bias = leads && a.bias != nullptr ? a.bias + group * gemm.bias_group_stride : nullptr;
  typename M::Sums sums[kRowTiles][kColumnTiles] = {};
#pragma unroll
  for (int j = 0; j < kRuns; ++j) {
    const Floats<kRun> run = load_bias<kRun>(bias, own_column + j * 4 * kRun, gemm.outputs);
#pragma unroll
    for (int r = 0; r < kRowTiles * 2; ++r) start_from(sums[r / 2] + j * kRun / 2, r % 2, run);
  }

  uint4 pieces[kAhead][kRowTiles * 2];
  const auto fetch_chunk = [&](uint4* to, int c) {
    const PiecePlace place = places[c * 4 + lane_piece()];
#pragma unroll
    for (int r = 0; r < kRowTiles * 2; ++r) {
      const bool valid = (place.offset >= 0) & is_inside(corners[r].y + place.dy, gemm.window.y.input) &
                         is_inside(corners[r].x + place.dx, gemm.window.x.input);
      to[r] = load_piece(input + (corners[r].offset + place.offset), valid);
    }
  };
  int begin = 0, end = 0;
  const auto share_out_slab = [&] {
    const int share = (count + tiling.depth_warps - 1) / tiling.depth_warps;
    begin = depth_warp * share;
    end = min(begin + share, count);
  };
  const auto fetch_first_chunks = [&] {
#pragma unroll
    for (int u = 0; u < kAhead; ++u) {
      if (begin + u < end) fetch_chunk(pieces[u], begin + u);
    }
  };

  share_out_slab();
  // A block must have started before another writes to its shared memory.
  tiling.splits > 1 ? synchronize_cluster() : __syncthreads();
  wait_for_inputs();
  fetch_first_chunks();

  if (leads && a.residual != nullptr) {
    const T* residual = static_cast<const T*>(a.residual) + output_offset;
    Stored<T, 2> pairs[kRowTiles * 2][kColumnTiles];
#pragma unroll
    for (int i = 0; i < kRowTiles * 2 * kColumnTiles; ++i) {
      const int r = i / kColumnTiles, j = i % kColumnTiles;
      const int row = first_row + own_row + r * 8;
      const int column = first_column + output_of<kRun>(j, 2 * lane_piece());
      pairs[r][j] = fetch<2>(residual + (row * gemm.output_stride + column), row < a.rows && column < gemm.outputs);
    }
#pragma unroll
    for (int i = 0; i < kRowTiles * 2 * kColumnTiles; ++i) {
      const int r = i / kColumnTiles, j = i % kColumnTiles;
      const Floats<2> pair = widen<T, 2>(pairs[r][j]);
      sums[r / 2][j].values[r % 2 * 2] += pair[0];
      sums[r / 2][j].values[r % 2 * 2 + 1] += pair[1];
    }
  }

  finish_copies();
  while (true) {
#pragma unroll 1
    for (int base = begin; base < end; base += kAhead) {
#pragma unroll
      for (int u = 0; u < kAhead; ++u) {
        const int c = base + u;
        if (c >= end) break;
        decltype(M::rows({}, {})) rows[kRowTiles];
#pragma unroll
        for (int i = 0; i < kRowTiles; ++i) rows[i] = M::rows(pieces[u][2 * i], pieces[u][2 * i + 1]);
#pragma unroll
        for (int j = 0; j < kColumnTiles; ++j) {
          const auto column = M::column(shared[(c * kColumnTiles + j) * 32 + lane_index()]);
#pragma unroll
          for (int i = 0; i < kRowTiles; ++i) M::multiply(sums[i][j], rows[i], column);
        }
        if (c + kAhead < end) fetch_chunk(pieces[u], c + kAhead);
      }
    }
    chunk += tiling.slab;
    if (chunk >= end_chunk) break;
    count = min(tiling.slab, end_chunk - chunk);
    __syncthreads();
    stage();
    share_out_slab();
    finish_copies();
    fetch_first_chunks();
  }

  const auto finish = [&](Floats<kRun> run, int row, int column) {
    if (row >= a.rows || column >= gemm.outputs) return;
    a.activator.apply<T>(run);
    a.output.set(output_offset + row * gemm.output_stride + column, run, a.whole_runs, gemm.outputs - column);
  };

  // Each block of a cluster finishes some of the rows. Going through shared memory even when nothing is to be
  // added keeps the code short and the stores wide.
  const int sharers = tiling.splits * tiling.depth_warps;
  const int plane = a.owned_rows.value * kPitch;
#pragma unroll
  for (int r = 0; r < kRowTiles * 2; ++r) {
    int owner = own_row + r * 8;
    const int row = a.owned_rows.peel(owner);
    float* to = partial_sums + (split * tiling.depth_warps + depth_warp) * plane + row * kPitch + lane_piece() * kRun;
    if (tiling.splits > 1) to = in_block(to, owner);
#pragma unroll
    for (int j = 0; j < kRuns; ++j) store(to + j * 4 * kRun, run_of<kRun>(sums[r / 2] + j * kRun / 2, r % 2));
  }
  tiling.splits > 1 ? synchronize_cluster() : __syncthreads();

  constexpr int kRunsInRow = kColumnTiles * 8 / kRun;
#pragma unroll 1
  for (int i = threadIdx.x; i < a.owned_rows.value * kRunsInRow; i += blockDim.x) {
    const int row = i / kRunsInRow, column = i % kRunsInRow * kRun;
    const float* from = partial_sums + row * kPitch + column;
    Floats<kRun> run = load<kRun>(from);
#pragma unroll 4
    for (int s = 1; s < sharers; ++s) add_to(run, load<kRun>(from + s * plane));
    finish(run, first_row + split * a.owned_rows.value + row, first_column + column);
  }
}

using WarpGemmKernel = void (*)(WarpGemmArguments);

// Each Math is instantiated in a file of its own.
template <Math kMath>
WarpGemmKernel find_warp_gemm(const WarpTiling& tiling) {
  WarpGemmKernel found = nullptr;
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    const auto consider = [&]<size_t kAt>() {
      constexpr WarpTile kTile = kWarpTiles[kAt];
      if constexpr (kTile.suits(kMath)) {
        if (tiling.tile == kTile) found = warp_gemm<kMath, kTile.row_tiles, kTile.column_tiles>;
      }
    };
    (consider.template operator()<kIndex>(), ...);
  }(std::make_index_sequence<std::size(kWarpTiles)>());
  return found;
}

extern template WarpGemmKernel find_warp_gemm<Math::kHalf>(const WarpTiling&);
extern template WarpGemmKernel find_warp_gemm<Math::kTf32>(const WarpTiling&);
extern template WarpGemmKernel find_warp_gemm<Math::kExact>(const WarpTiling&);

}  // namespace oarlock::cuda
