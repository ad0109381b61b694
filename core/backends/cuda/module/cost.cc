#include "core/backends/cuda/module/cost.h"

#include <algorithm>

namespace oarlock::cuda {

float estimate(const Card& card, const Gemm& gemm, const WarpTiling& t) {
  const float load = static_cast<float>(ceil_div<int64_t>(t.blocks(gemm), card.multiprocessors));
  const int share = ceil_div(chunks_of(gemm), t.splits);
  const int own = ceil_div(share, t.depth_warps);
  return 1.3F + load * (share * 64.F * (t.rows() + t.columns()) / 70e3F + 0.05F + t.sum_bytes() / 1e5F) +
         own * (0.03F + 0.01F * t.tile.row_tiles * t.tile.column_tiles) + (t.splits > 1 ? 0.6F : 0) +
         (load > 1 ? 0.5F : 0) + (share > t.slab ? 1.F * load : 0);
}

float estimate(const Card& card, const Gemm& gemm, const WarpgroupTiling& t) {
  const float load = static_cast<float>(ceil_div(t.tiles(gemm) * t.splits, card.multiprocessors));
  const int share = ceil_div(WarpgroupTiling::steps(gemm), t.splits);
  return 1.1F + (t.splits > 1 ? 0.5F + 0.03F * t.splits : 0) + 0.006F * t.tile.thread_sums() +
         (t.stages < std::min(share, 6) ? 0.3F : 0) + (t.tiles(gemm) * t.splits > 112 && t.splits > 1 ? 0.8F : 0) +
         load * (0.15F + share * std::max(t.tile.rows() * t.tile.columns / 55e3F, 0.02F + t.stage_bytes() / 125e3F));
}

float estimate(const Card& card, const Gemm& gemm, const GemmTiling& tiling) {
  if (tiling.index() == 0) return 1.15F * estimate(card, gemm, std::get<0>(tiling));
  return estimate(card, gemm, std::get<1>(tiling));
}

float estimate(const Card& card, const ExpandDepthwise& fused, const PatchTiling& t) {
  const float load = static_cast<float>(ceil_div<int64_t>(t.blocks(fused), card.multiprocessors));
  return load * (0.3F + t.shared_bytes(fused) / 40e3F) + (t.shared_bytes(fused) > 70000 ? load : 0);
}

}  // namespace oarlock::cuda
