// How the matrix kernels cut up their work, and the rules that choose. A search on the card would cost seconds, and
// some models get a new shape with every run, so the rules estimate each candidate's time from a small model.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "core/backends/cuda/module/card.h"
#include "core/backends/cuda/steps.h"
#include "core/base/checked.h"

namespace oarlock::cuda {

// The chunks in a packed row of weights.
constexpr int chunks_of(const Gemm& gemm) {
  return ceil_div(gemm.window.taps() * gemm.channels, chunk_elements(gemm.math));
}

// The most shared memory with which two blocks fit on a multiprocessor.
constexpr int half_of(const Card& card) { return card.shared_bytes / 2 - 1024; }

// What one warp computes, in tiles of 16 rows and 8 columns.
struct WarpTile {
  int row_tiles, column_tiles;

  // Exact sums take twice the registers.
  constexpr bool suits(Math math) const { return math != Math::kExact || row_tiles * column_tiles <= 12; }
  bool operator==(const WarpTile&) const = default;
};

constexpr WarpTile kWarpTiles[] = {{1, 1}, {1, 2}, {1, 3}, {1, 4}, {1, 6}, {1, 8},
                                   {2, 1}, {2, 2}, {2, 3}, {2, 4}, {2, 6}, {2, 8}};

struct WarpTiling {
  static constexpr int kMaxWarps = 8;
  // How many chunks of input a warp keeps in flight.
  static constexpr int chunks_ahead(int row_tiles) { return row_tiles == 1 ? 6 : 3; }
  // The distance between rows of partial sums that keeps a warp's stores in different banks.
  static constexpr int sum_pitch(int column_tiles) { return column_tiles * 8 + (column_tiles % 4 == 0 ? 16 : 0); }

  WarpTile tile;
  int row_warps, depth_warps;
  int splits;  // The blocks of a cluster, which share out the depth.
  int slab;    // The chunks of weights that shared memory holds at a time.

  constexpr int warps() const { return row_warps * depth_warps; }
  constexpr int rows() const { return row_warps * tile.row_tiles * 16; }
  constexpr int columns() const { return tile.column_tiles * 8; }
  // A chunk has 512 bytes for each tile, and four places of 8 bytes.
  constexpr int chunk_bytes() const { return tile.column_tiles * 512 + 32; }
  constexpr int sum_bytes() const { return depth_warps * rows() * sum_pitch(tile.column_tiles) * 4; }
  constexpr int shared_bytes() const { return slab * chunk_bytes() + sum_bytes(); }
  constexpr int64_t blocks(const Gemm& gemm) const {
    return int64_t{gemm.groups} * ceil_div(gemm.window.pixels(), rows()) * ceil_div(gemm.outputs, columns()) * splits;
  }
};

// What one warpgroup computes: `row_tiles` tiles of 64 rows. If `shared`, two of them work on one tile.
struct WarpgroupTile {
  int row_tiles, columns;
  bool shared;

  constexpr int rows() const { return row_tiles * (shared ? 128 : 64); }
  constexpr int thread_sums() const { return row_tiles * columns / 2; }
  // A small tile needs so few registers that the next kernel can start beside it, and may be split along its depth.
  constexpr bool is_small() const { return thread_sums() <= 32; }
  constexpr bool suits(Math math) const { return math == Math::kHalf || (math == Math::kTf32 && thread_sums() <= 64); }
  // A split tile is added up in parcels: eight sums from each lane of a warp.
  static constexpr int kParcelBytes = 1024;
  constexpr int parcels() const { return rows() * columns * 4 / kParcelBytes; }
  bool operator==(const WarpgroupTile&) const = default;
};

constexpr WarpgroupTile kWarpgroupTiles[] = {{1, 32, false}, {2, 32, false},  {1, 64, false},  {2, 64, false},
                                             {2, 96, false}, {1, 128, false}, {2, 128, false}, {1, 64, true},
                                             {1, 128, true}, {1, 192, true},  {1, 256, true}};

struct WarpgroupTiling {
  static constexpr int kRowBytes = 128;  // Of the depth that one step covers.
  static constexpr int step_depth(Math math) { return kRowBytes / 16 * piece_elements(math); }
  static constexpr int steps(const Gemm& gemm) {
    return gemm.window.taps() * ceil_div(gemm.channels, step_depth(gemm.math));
  }

  WarpgroupTile tile;
  int stages;
  int splits;  // The blocks of a cluster, which share out the depth.

  // Each stage has two barriers.
  constexpr int stage_bytes() const { return (tile.rows() + tile.columns) * kRowBytes + 16; }
  constexpr int parcel_bytes() const {
    return splits == 1 ? 0 : round_up(tile.parcels(), splits) * WarpgroupTile::kParcelBytes;
  }
  // With room to align the stages, and for the parcels' barrier.
  constexpr int shared_bytes() const { return stages * stage_bytes() + parcel_bytes() + 1024 + 16; }
  constexpr int tiles(const Gemm& gemm) const {
    return ceil_div(gemm.window.pixels(), tile.rows()) * ceil_div(gemm.outputs, tile.columns);
  }
  // How many blocks a multiprocessor holds.
  constexpr int residents(const Card& card) const { return tile.is_small() && shared_bytes() <= half_of(card) ? 2 : 1; }
  constexpr int blocks(const Card& card, const Gemm& gemm) const {
    return splits > 1 ? tiles(gemm) * splits : std::min(tiles(gemm), residents(card) * card.multiprocessors);
  }
};

// The corner of the last window, counted from the last input.
constexpr int last_corner(const WindowAxis& axis) {
  return (axis.output - 1) * axis.stride - axis.pad - (axis.input - 1);
}

// What one block of an ExpandDepthwise computes: height x width outputs of `channels` channels.
struct PatchTiling {
  static constexpr int kThreads = 256;
  // How many neighbouring outputs a thread of a depthwise convolution may take, so as to share their inputs.
  static constexpr int kLongStrip = 4;

  int height, width, channels, strip;

  constexpr int input_height(const Window& window) const { return (height - 1) * window.y.stride + window.y.kernel; }
  constexpr int input_width(const Window& window) const {
    return (round_up(width, strip) - 1) * window.x.stride + window.x.kernel;
  }
  constexpr int row_tiles(const Window& window) const {
    return ceil_div(input_height(window) * input_width(window), 16);
  }
  // The distance between expanded pixels that keeps a warp's stores in different banks.
  constexpr int pitch() const { return channels | 16; }
  int shared_bytes(const ExpandDepthwise& fused) const;
  int64_t blocks(const ExpandDepthwise& fused) const;
};

using GemmTiling = std::variant<WarpTiling, WarpgroupTiling>;

// The tilings that can run the step on this card; never empty.
std::vector<GemmTiling> candidate_tilings(const Card& card, const Gemm& gemm);
std::vector<PatchTiling> candidate_tilings(const Card& card, const ExpandDepthwise& fused);

GemmTiling choose_tiling(const Card& card, const Gemm& gemm);
// Empty if the two are to run one after the other.
std::optional<WarpgroupTiling> choose_tiling(const Card& card, const GemmPair& pair);
PatchTiling choose_tiling(const Card& card, const ExpandDepthwise& fused);

}  // namespace oarlock::cuda
