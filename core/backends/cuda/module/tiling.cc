#include "core/backends/cuda/module/tiling.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "core/backends/cuda/module/cost.h"

namespace oarlock::cuda {
namespace {

// A slab is kept small enough for the next kernel's blocks to start beside it.
int slab_for(const Card& card, const WarpTiling& tiling, int chunks) {
  const int budget = std::max(half_of(card), std::min(card.shared_bytes, 48 << 10));
  const int most = (budget - tiling.sum_bytes()) / tiling.chunk_bytes();
  return most < std::min(chunks, 4) ? 0 : ceil_div(chunks, ceil_div(chunks, most));
}

void add_warp_tilings(const Card& card, const Gemm& gemm, const WarpTile& tile, std::vector<GemmTiling>& tilings) {
  const int chunks = chunks_of(gemm);
  for (const int row_warps : {1, 2, 4, 8}) {
    WarpTiling tiling = {tile, row_warps, 1, 1, 0};
    if (tiling.rows() > 16 && tiling.rows() >= 2 * gemm.window.pixels()) break;
    const int64_t whole_blocks = tiling.blocks(gemm);
    for (const int splits : {1, 2, 4, 8}) {
      if (splits > 1 && (!card.overlaps || chunks < 4 * splits || whole_blocks * splits > 4 * card.multiprocessors))
        break;
      const int share = ceil_div(chunks, splits);
      if (share * (splits - 1) >= chunks) continue;
      for (const int depth_warps : {1, 2, 4, 8}) {
        tiling = {tile, row_warps, depth_warps, splits, 0};
        if (tiling.warps() > WarpTiling::kMaxWarps || depth_warps >= 2 * share) break;
        // Blocks of one or two warps serve only where there is nothing more to share out.
        if (tiling.warps() < 4 && depth_warps < share) continue;
        tiling.slab = slab_for(card, tiling, share);
        if (tiling.slab > 0) tilings.emplace_back(tiling);
      }
    }
  }
}

// The limits on windows are those of the copy engine.
bool suits_warpgroups(const Card& card, const Gemm& gemm) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.pad >= 0 && axis.pad < 128 && last_corner(axis) >= -128 && last_corner(axis) < 128 &&
           axis.stride <= 8 && (axis.kernel - 1) * axis.dilation < 256;
  };
  return card.warpgroup && gemm.math != Math::kExact && gemm.groups == 1 && gemm.outputs % 8 == 0 &&
         fits(gemm.window.y) && fits(gemm.window.x);
}

void add_warpgroup_tilings(const Card& card, const Gemm& gemm, std::vector<GemmTiling>& tilings) {
  constexpr int kMaxStages = 12;
  const int steps = WarpgroupTiling::steps(gemm);
  for (const WarpgroupTile& tile : kWarpgroupTiles) {
    if (!tile.suits(gemm.math) || (tile.columns > 32 && tile.columns >= 2 * gemm.outputs)) continue;
    for (const int splits : {1, 2, 3, 4, 6, 8}) {
      WarpgroupTiling tiling = {tile, 0, splits};
      const int tiles = tiling.tiles(gemm), share = ceil_div(steps, splits), fixed_bytes = tiling.shared_bytes();
      if (splits > 1 && (!tile.is_small() || share < 2 || tiles > 2 * card.multiprocessors / splits)) break;
      if (share * (splits - 1) >= steps) continue;
      const int64_t wanted =
          std::clamp<int64_t>(int64_t{share} * (splits > 1 ? 1 : ceil_div(tiles, card.multiprocessors)), 2, kMaxStages);
      for (const int budget : {tile.is_small() ? half_of(card) : 0, card.shared_bytes}) {
        const int stages = std::min(static_cast<int>(wanted), (budget - fixed_bytes) / tiling.stage_bytes());
        if (stages < 2 || stages == tiling.stages) continue;
        tiling.stages = stages;
        tilings.emplace_back(tiling);
      }
    }
  }
}

// Sizes near 4, 8, 16 and 32 that cut `size` evenly.
std::vector<int> even_cuts(int size, std::initializer_list<int> limits) {
  std::vector<int> cuts;
  for (const int limit : limits) {
    const int cut = ceil_div(size, ceil_div(size, limit));
    if (cuts.empty() || cuts.back() != cut) cuts.push_back(cut);
  }
  return cuts;
}

template <class Work, class Tiling>
Tiling fastest(const Card& card, const Work& work, const std::vector<Tiling>& tilings) {
  std::vector<float> times(tilings.size());
  std::transform(tilings.begin(), tilings.end(), times.begin(),
                 [&](const Tiling& tiling) { return estimate(card, work, tiling); });
  return tilings[static_cast<size_t>(std::min_element(times.begin(), times.end()) - times.begin())];
}

// Choosing takes longer than launching, and models repeat their layers.
template <class Tiling, class Choose>
Tiling remembered(const Card& card, const Gemm& gemm, const Choose& choose) {
  constexpr size_t kCapacity = 4096;
  struct Memory {
    std::mutex mutex;
    std::map<std::array<int, 21>, Tiling> tilings;
  };
  static auto* const memory = new Memory;  // Never destroyed: other threads may run while the process exits.
  const WindowAxis &y = gemm.window.y, &x = gemm.window.x;
  const std::array<int, 21> key = {gemm.channels,
                                   gemm.outputs,
                                   gemm.groups,
                                   gemm.window.images,
                                   static_cast<int>(gemm.math),
                                   y.input,
                                   y.output,
                                   y.kernel,
                                   y.stride,
                                   y.dilation,
                                   y.pad,
                                   x.input,
                                   x.output,
                                   x.kernel,
                                   x.stride,
                                   x.dilation,
                                   x.pad,
                                   card.multiprocessors,
                                   card.shared_bytes,
                                   card.overlaps,
                                   card.warpgroup};
  const std::scoped_lock lock(memory->mutex);
  if (const auto found = memory->tilings.find(key); found != memory->tilings.end()) return found->second;
  if (memory->tilings.size() == kCapacity) memory->tilings.clear();
  return memory->tilings[key] = choose();
}

}  // namespace

int PatchTiling::shared_bytes(const ExpandDepthwise& fused) const {
  const Window& window = fused.depthwise.window;
  const int chunk_bytes = ceil_div(fused.channels, chunk_elements(fused.math)) * 64;
  const int pixel_bytes = chunk_bytes + pitch() * (fused.math == Math::kHalf ? 2 : 4) + 4;
  return row_tiles(window) * 16 * pixel_bytes + channels * (chunk_bytes + (window.taps() + 2) * 4);
}

int64_t PatchTiling::blocks(const ExpandDepthwise& fused) const {
  const Window& window = fused.depthwise.window;
  return int64_t{window.images} * ceil_div(window.y.output, height) * ceil_div(window.x.output, width) *
         ceil_div(fused.depthwise.channels, channels);
}

std::vector<GemmTiling> candidate_tilings(const Card& card, const Gemm& gemm) {
  std::vector<GemmTiling> tilings;
  for (const WarpTile& tile : kWarpTiles) {
    const bool too_wide = tile.column_tiles > 1 && tile.column_tiles * 8 >= gemm.outputs + 16;
    if (tile.suits(gemm.math) && !too_wide) add_warp_tilings(card, gemm, tile, tilings);
  }
  if (suits_warpgroups(card, gemm)) add_warpgroup_tilings(card, gemm, tilings);
  return tilings;
}

std::vector<PatchTiling> candidate_tilings(const Card& card, const ExpandDepthwise& fused) {
  const Window& window = fused.depthwise.window;
  std::vector<PatchTiling> tilings;
  for (const int height : even_cuts(window.y.output, {2, 4, 8, 16})) {
    for (const int width : even_cuts(window.x.output, {4, 8, 16, 32})) {
      for (const int channels : {16, 32, 48, 64, 96}) {
        if (channels >= fused.depthwise.channels + 16) break;
        for (const int strip : {1, PatchTiling::kLongStrip}) {
          const PatchTiling tiling = {height, width, channels, strip};
          if ((strip == 1 || window.x.kernel == 3) && tiling.shared_bytes(fused) <= card.shared_bytes) {
            tilings.push_back(tiling);
          }
        }
      }
    }
  }
  if (tilings.empty()) tilings.push_back({1, 1, 16, 1});
  return tilings;
}

GemmTiling choose_tiling(const Card& card, const Gemm& gemm) {
  return remembered<GemmTiling>(card, gemm, [&] { return fastest(card, gemm, candidate_tilings(card, gemm)); });
}

std::optional<WarpgroupTiling> choose_tiling(const Card& card, const GemmPair& pair) {
  if (!suits_warpgroups(card, pair.gemm) || !suits_warpgroups(card, pair.shortcut)) return std::nullopt;
  Gemm joined = pair.gemm;
  joined.channels = (WarpgroupTiling::steps(pair.gemm) + WarpgroupTiling::steps(pair.shortcut)) *
                    WarpgroupTiling::step_depth(joined.math);
  std::vector<GemmTiling> tilings;
  add_warpgroup_tilings(card, joined, tilings);
  const GemmTiling together = fastest(card, joined, tilings);
  const auto alone = [&](const Gemm& gemm) { return estimate(card, gemm, choose_tiling(card, gemm)); };
  if (estimate(card, joined, together) > alone(pair.gemm) + alone(pair.shortcut)) return std::nullopt;
  return std::get<WarpgroupTiling>(together);
}

PatchTiling choose_tiling(const Card& card, const ExpandDepthwise& fused) {
  const Gemm alike = {.math = fused.math,
                      .window = fused.depthwise.window,
                      .channels = fused.channels,
                      .outputs = fused.depthwise.channels};
  return remembered<PatchTiling>(card, alike, [&] { return fastest(card, fused, candidate_tilings(card, fused)); });
}

}  // namespace oarlock::cuda
