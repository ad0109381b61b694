// Implicit-GEMM convolution on Hopper, in float16 or tf32. Each block stays resident and takes tile after tile. Two
// warps feed a ring of stages through the copy engine, one with inputs and one with weights. Two warpgroups multiply:
// they share each tile, or take turns, so that one's epilogue hides behind the other's products. Where tiles are too
// few to fill the card, the blocks of a cluster share out the depth of one.
#pragma once

#include "core/backends/cuda/module/kernels/activation.cuh"
#include "core/backends/cuda/module/kernels/warp_math.cuh"
#include "core/backends/cuda/module/kernels/warpgroup.cuh"
#include "core/backends/cuda/module/tiling.h"

namespace oarlock::cuda {

// One of the products that a tile adds up.
struct TileSource {
  CUtensorMap input, weights;
  WindowAxis y, x;
  Divisor output_width, output_height, tap_steps, kernel_width;
  const float* bias;
  int channels, steps;
  bool pointwise;
};

struct WarpgroupGemmArguments {
  FloatArray output;
  const void* residual;
  Activator activator;
  Divisor splits, column_tiles;
  int rows, outputs, tiles, tile_stride, steps, steps_per_split, stages;
  bool backwards;
  CUtensorMap residual_map;
  TileSource sources[2];  // The second may have no steps.
};

// The consumers come first. Large tiles need a whole third warpgroup, which hands its registers to them.
constexpr int warpgroup_gemm_threads(const WarpgroupTile& tile) { return tile.is_small() ? 320 : 384; }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// A position in the ring. Each stage has a barrier for "filled" and one for "emptied".
struct Ring {
  unsigned tiles, barriers;
  int stages, stage_bytes;
  int stage = 0, parity = 0;

  OARLOCK_DEVICE unsigned tile() const { return tiles + stage * stage_bytes; }
  OARLOCK_DEVICE unsigned filled() const { return barriers + stage * 16; }
  OARLOCK_DEVICE unsigned emptied() const { return filled() + 8; }
  OARLOCK_DEVICE void advance() {
    if (++stage < stages) return;
    stage = 0;
    parity ^= 1;
  }
  OARLOCK_DEVICE void skip(int steps) {
    parity ^= (stage + steps) / stages & 1;
    stage = (stage + steps) % stages;
  }
};

template <Math kMath, int kTileIndex>
class WarpgroupGemm {
  using T = typename WarpMath<kMath>::Element;
  static constexpr WarpgroupTile kTile = kWarpgroupTiles[kTileIndex];
  static constexpr int kRows = kTile.rows(), kColumns = kTile.columns, kRowTiles = kTile.row_tiles;
  static constexpr bool kShared = kTile.shared, kSmall = kTile.is_small();
  static constexpr int kRowBytes = WarpgroupTiling::kRowBytes, kDepth = WarpgroupTiling::step_depth(kMath);
  static constexpr int kParcels = kTile.parcels(), kParcelBytes = WarpgroupTile::kParcelBytes;
  // A lane has runs of eight neighbouring outputs (see packed_row): kSets in each of 2 * kRowTiles rows.
  static constexpr int kSets = kColumns / 32, kRuns = 2 * kRowTiles * kSets;
  using Sums = Floats<kColumns / 2>[kRowTiles];

 public:
  OARLOCK_DEVICE WarpgroupGemm(const WarpgroupGemmArguments& a, unsigned shared) : a_(a), first_tile_(blockIdx.x) {
    constexpr int kStageBytes = (kRows + kColumns) * kRowBytes;
    const unsigned tiles = (shared + 1023) & ~1023U;
    ring_ = {tiles, tiles + a.stages * kStageBytes, a.stages, kStageBytes};
    parcel_barrier_ = ring_.barriers + a.stages * 16;
    split_ = kSmall ? a.splits.peel(first_tile_) : 0;
    first_step_ = split_ * a.steps_per_split;
    steps_ = min(a.steps_per_split, a.steps - first_step_);
  }

  OARLOCK_DEVICE void run() {
    const int warp = __shfl_sync(kAllLanes, threadIdx.x / 32, 0);
    if (warp >= 8 && lane_index() == 0) prefetch_map(warp == 8 ? a_.sources[0].input : a_.sources[0].weights);
    if (threadIdx.x < a_.stages) {
      init_barrier(ring_.barriers + threadIdx.x * 16, 2);
      init_barrier(ring_.barriers + threadIdx.x * 16 + 8, kShared ? 8 : 4);
      if (threadIdx.x == 0 && is_split()) {
        init_barrier(parcel_barrier_, 1);
        const int own_parcels = a_.splits.divide(kParcels - split_ + a_.splits.value - 1);
        arrive_expecting(parcel_barrier_, own_parcels * (a_.splits.value - 1) * kParcelBytes);
      }
      asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    is_split() ? synchronize_cluster() : __syncthreads();
    if (warp >= 8) {
      if constexpr (!kSmall) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
      if (warp == 8) feed<true>();
      if (warp == 9) feed<false>();
    } else {
      if constexpr (!kSmall) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
      consume(warp);
    }
  }

 private:
  struct Corner {
    int row, column;
  };

  OARLOCK_DEVICE bool is_split() const { return kSmall && a_.splits.value > 1; }

  OARLOCK_DEVICE Corner corner_of(int tile) const {
    int row = a_.backwards ? a_.tiles - 1 - tile : tile;
    const int column = a_.column_tiles.peel(row);
    return {row * kRows, column * kColumns};
  }

  template <bool kInputs>
  OARLOCK_DEVICE void feed() {
    bool may_read = !kInputs;
    for (int tile = first_tile_; tile < a_.tiles; tile += a_.tile_stride) {
      const Corner corner = corner_of(tile);
      int begin = first_step_, end = first_step_ + steps_;
#pragma unroll 1
      for (const TileSource* source = a_.sources; end > 0; begin -= source->steps, end -= source->steps, ++source) {
        feed<kInputs>(*source, corner, max(begin, 0), min(end, source->steps), may_read);
      }
      // This warp is some tiles ahead of the consumers.
      if (kInputs && a_.residual != nullptr && tile != first_tile_ && is_elected())
        prefetch_tile(a_.residual_map, corner.column, corner.row);
    }
  }

  template <bool kInputs>
  OARLOCK_DEVICE void feed(const TileSource& source, const Corner& corner, int begin, int end, bool& may_read) {
    int image = corner.row, tap_y = begin;
    const int x = source.output_width.peel(image) * source.x.stride - source.x.pad;
    const int y = source.output_height.peel(image) * source.y.stride - source.y.pad;
    int channel = source.tap_steps.peel(tap_y) * kDepth;
    int tap_x = source.kernel_width.peel(tap_y);
    const int channels = source.channels, width = source.x.kernel, dx = source.x.dilation, dy = source.y.dilation;
    const bool pointwise = source.pointwise;
    if (!may_read) wait_for_inputs();
    may_read = true;
#pragma unroll 1
    for (int step = begin; step < end; ++step) {
      if (has_wrapped_) wait_for_phase(ring_.emptied(), ring_.parity ^ 1);
      if (is_elected()) {
        if (!kInputs) {
          // Past the last channel this reads the next tap's weights, which meet zeros.
          copy_tile(ring_.tile() + kRows * kRowBytes, source.weights, ring_.filled(),
                    (tap_y * width + tap_x) * channels + channel, corner.column);
        } else if (pointwise) {
          copy_tile(ring_.tile(), source.input, ring_.filled(), channel, corner.row);
        } else {
          copy_windows(ring_.tile(), source.input, ring_.filled(), channel, x, y, image, tap_x * dx, tap_y * dy);
        }
        arrive_expecting(ring_.filled(), (kInputs ? kRows : kColumns) * kRowBytes);
      }
      ring_.advance();
      has_wrapped_ |= ring_.parity != 0;
      channel += kDepth;
      if (channel < channels) continue;
      channel = 0;
      if (++tap_x < width) continue;
      tap_x = 0;
      ++tap_y;
    }
  }

  OARLOCK_DEVICE static float& sum_at(Sums& sums, int run, int e) {
    return sums[run / kSets / 2][run % kSets * 16 + e / 2 * 4 + run / kSets % 2 * 2 + e % 2];
  }
  // `lane` is the corner of the lane's first run.
  OARLOCK_DEVICE static Corner run_corner(const Corner& lane, int run) {
    return {lane.row + run / kSets / 2 * 64 + run / kSets % 2 * 8, lane.column + run % kSets * 32};
  }
  // Whether the run lies in the output, and it falls to this block to finish it.
  OARLOCK_DEVICE bool finishes(const Corner& lane, int run) const {
    const Corner at = run_corner(lane, run);
    return (at.row < a_.rows) & (at.column < a_.outputs) & (!kSmall || (own_runs_ >> run & 1) != 0);
  }
  OARLOCK_DEVICE int offset_of(const Corner& lane, int run) const {
    const Corner at = run_corner(lane, run);
    return at.row * a_.outputs + at.column;
  }

  OARLOCK_DEVICE void start_from_bias(Sums& sums, const Corner& lane) const {
#pragma unroll
    for (int set = 0; set < kSets; ++set) {
      const int column = lane.column + set * 32;
      const bool wanted = split_ == 0 && column < a_.outputs;
      Floats<8> bias = load<8>(a_.sources[0].bias + column, wanted && a_.sources[0].bias != nullptr);
      if (a_.sources[1].bias != nullptr) add_to(bias, load<8>(a_.sources[1].bias + column, wanted));
#pragma unroll
      for (int i = 0; i < kRowTiles * 16; ++i) sum_at(sums, i / 8 * kSets + set, i % 8) = bias[i % 8];
    }
  }

  using Residuals = Run<uint4, sizeof(T) / 2>[kRuns];

  OARLOCK_DEVICE void fetch_residuals(Residuals& residuals, const Corner& lane) const {
#pragma unroll
    for (int i = 0; i < kRuns * sizeof(T) / 2; ++i) {
      const int run = i / (sizeof(T) / 2), piece = i % (sizeof(T) / 2);
      residuals[run][piece] =
          load_piece(static_cast<const T*>(a_.residual) + offset_of(lane, run) + piece * 4, finishes(lane, run));
    }
  }

  OARLOCK_DEVICE static void add_residuals(Sums& sums, const Residuals& residuals) {
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const Floats<8> values = widen<T, 8>(bits_as<Stored<T, 8>>(residuals[run]));
#pragma unroll
      for (int e = 0; e < 8; ++e) sum_at(sums, run, e) += values[e];
    }
  }

  // Issues the products of one tile, and returns the barrier to arrive at when they are done.
  OARLOCK_DEVICE unsigned issue_products(Sums& sums, int first_row) {
    unsigned previous = 0;
    int step = 0;
    // If the compiler sees a way round this loop, it makes each product wait for the last.
#pragma unroll 1
    do {
      const uint64_t left = describe_tile(ring_.tile() + first_row * kRowBytes);
      const uint64_t right = describe_tile(ring_.tile() + kRows * kRowBytes);
      wait_for_phase(ring_.filled(), ring_.parity);
      begin_products();
#pragma unroll
      for (int k = 0; k < kRowBytes / 32; ++k) {
#pragma unroll
        for (int i = 0; i < kRowTiles; ++i)
          multiply_tiles<kMath>(sums[i], left + (i * 64 * kRowBytes + k * 32) / 16, right + k * 2);
      }
      commit_products();
      wait_for_products<1>();
      if (step > 0 && lane_index() == 0) arrive(previous);
      previous = ring_.emptied();
      ring_.advance();
    } while (++step < steps_);
    return previous;
  }

  // Sends each run to the block that finishes it, and adds what the others send here.
  OARLOCK_DEVICE void exchange(Sums& sums, int warp) const {
    const int splits = a_.splits.value;
    const unsigned parcels = parcel_barrier_ + 16 + lane_index() * 16;
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      int slot = warp * kRuns + run;
      const int owner = a_.splits.peel(slot);
      if (owner == split_) continue;
      const unsigned to = address_in_block(parcels + (slot * splits + split_) * kParcelBytes, owner);
      const unsigned barrier = address_in_block(parcel_barrier_, owner);
#pragma unroll
      for (int e = 0; e < 8; e += 4) {
        send(to + e * 128, barrier, sum_at(sums, run, e), sum_at(sums, run, e + 1), sum_at(sums, run, e + 2),
             sum_at(sums, run, e + 3));
      }
    }
    wait_for_phase(parcel_barrier_, 0);
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      if ((own_runs_ >> run & 1) == 0) continue;
      const unsigned first = parcels + a_.splits.divide(warp * kRuns + run) * splits * kParcelBytes;
#pragma unroll 2
      for (int other = 1; other < splits; ++other) {
        const unsigned from = first + (other <= split_ ? other - 1 : other) * kParcelBytes;
        const Floats<4> parts[] = {receive(from), receive(from + 512)};
#pragma unroll
        for (int e = 0; e < 8; ++e) sum_at(sums, run, e) += parts[e / 4][e % 4];
      }
    }
  }

  template <class Result>
  OARLOCK_DEVICE void store_runs(Sums& sums, const Corner& lane) const {
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      Floats<8> values;
#pragma unroll
      for (int e = 0; e < 8; ++e) values[e] = sum_at(sums, run, e);
      if (finishes(lane, run)) store(static_cast<Result*>(a_.output.data) + offset_of(lane, run), values);
    }
  }

  OARLOCK_DEVICE void consume(int warp) {
    const int warpgroup = warp / 4, first_row = kShared ? warpgroup * kRowTiles * 64 : 0;
    const int own_first_tile = first_tile_ + (kShared ? 0 : warpgroup * a_.tile_stride);
    if (!kShared && warpgroup == 1) ring_.skip(steps_);
    if constexpr (kSmall) {
#pragma unroll
      for (int run = 0; run < kRuns; ++run) {
        int parcel = warp * kRuns + run;
        own_runs_ |= (a_.splits.peel(parcel) == split_) << run;
      }
    }
    for (int tile = own_first_tile; tile < a_.tiles; tile += (kShared ? 1 : 2) * a_.tile_stride) {
      Corner lane = corner_of(tile);
      lane = {lane.row + first_row + warp % 4 * 16 + lane_row(), lane.column + lane_piece() * 8};
      Sums sums;
      start_from_bias(sums, lane);
      if (tile == own_first_tile) wait_for_inputs();
      // Where registers allow, the residual arrives while the products run.
      constexpr bool kLateResidual = kMath == Math::kHalf;
      Residuals residuals;
      if (a_.residual != nullptr) {
        fetch_residuals(residuals, lane);
        if (!kLateResidual) add_residuals(sums, residuals);
      }
#pragma unroll
      for (int i = 0; i < kRowTiles; ++i) pin(sums[i]);

      if (!kShared && tile != first_tile_) asm volatile("bar.sync %0, 256;" ::"r"(1 + warpgroup) : "memory");
      const unsigned last_stage = issue_products(sums, first_row);
      if (!kShared && tile + a_.tile_stride < a_.tiles) {
        asm volatile("bar.arrive %0, 256;" ::"r"(2 - warpgroup) : "memory");
        ring_.skip(steps_);
      }
      wait_for_products<0>();
      if (lane_index() == 0) arrive(last_stage);
#pragma unroll
      for (int i = 0; i < kRowTiles; ++i) pin(sums[i]);

      if constexpr (kSmall) {
        if (is_split()) exchange(sums, warp);
      }
      if (kLateResidual && a_.residual != nullptr) add_residuals(sums, residuals);
#pragma unroll
      for (int i = 0; i < kRowTiles; ++i) a_.activator.apply<half>(sums[i]);
      kMath == Math::kHalf&& a_.output.is_half ? store_runs<T>(sums, lane) : store_runs<float>(sums, lane);
    }
  }

  const WarpgroupGemmArguments& a_;
  Ring ring_;
  unsigned parcel_barrier_;
  int first_tile_, split_, first_step_, steps_;
  unsigned own_runs_ = 0;
  bool has_wrapped_ = false;
};

#endif

template <Math kMath, int kTileIndex>
__global__ void __launch_bounds__(warpgroup_gemm_threads(kWarpgroupTiles[kTileIndex]),
                                  kWarpgroupTiles[kTileIndex].is_small() ? 2 : 1)
    warpgroup_gemm(const __grid_constant__ WarpgroupGemmArguments a) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ uint4 shared[];
  WarpgroupGemm<kMath, kTileIndex>(a, shared_address(shared)).run();
#endif
}

}  // namespace oarlock::cuda
