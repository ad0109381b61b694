#include "core/backends/cuda/module/cost.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/backends/cuda/module/cost_weights.h"

namespace oarlock::cuda {
namespace {

// How a grid falls on the card.
struct Spread {
  Spread(const Card& card, int64_t blocks, int residents)
      : mean_load(static_cast<float>(blocks) / static_cast<float>(card.multiprocessors)),
        load(std::ceil(mean_load)),
        waves(std::ceil(mean_load / static_cast<float>(residents))),
        is_crowded(2 * mean_load > static_cast<float>(residents)) {}

  float mean_load, load;  // Blocks for the average multiprocessor, and for the busiest.
  float waves;            // How many of those run one after another.
  bool is_crowded;        // Whether a second such kernel has no room to start early.
};

int residents(const Card& card, int shared_bytes, int threads, int registers) {
  return std::clamp(std::min((card.shared_bytes + 1024) / (shared_bytes + 1024), 65536 / (threads * registers)), 1, 16);
}

template <class... Terms>
CostTerms terms(Terms... each) {
  return {static_cast<float>(each)...};
}

float weighted(const CostTerms& values, const CostTerms (&weights)[3], Math math) {
  return std::inner_product(values.begin(), values.end(), weights[static_cast<int>(math)].begin(), 0.0F);
}

}  // namespace

CostTerms cost_terms(const Card& card, const Gemm& gemm, const WarpTiling& tiling) {
  const int tiles = tiling.tile.row_tiles * tiling.tile.column_tiles;
  const int registers = gemm.math == Math::kExact ? (tiles <= 4 ? 128 : 200) : tiles <= 2 ? 96 : tiles <= 8 ? 128 : 168;
  const Spread s(card, tiling.blocks(gemm), residents(card, tiling.shared_bytes(), tiling.warps() * 32, registers));
  const int chunks = ceil_div(chunks_of(gemm), tiling.splits);
  const int slabs = ceil_div(chunks, tiling.slab);
  const int warp_chunks = slabs * ceil_div(tiling.slab, tiling.depth_warps);
  const float work = s.load * static_cast<float>(chunks);
  const float serial_work = s.waves * static_cast<float>(warp_chunks);
  const bool is_split = tiling.splits > 1;
  return terms(1, s.waves, s.load, s.is_crowded, s.load * tiling.warps(),
               // Reading inputs and weights, and multiplying.
               work * tiling.rows(), work * tiling.columns(), work * tiling.rows() * tiling.columns(),
               s.mean_load * chunks * tiling.rows(), s.waves * chunks * tiling.tile.column_tiles / tiling.warps(),
               serial_work, serial_work * tiles, s.waves * (slabs - 1), s.is_crowded * work * tiling.columns(),
               // Adding up.
               is_split * s.waves, (tiling.splits - 1) * s.load, is_split * s.load * tiling.sum_bytes(),
               s.load * tiling.sum_bytes(), s.waves * tiles,
               s.waves * ceil_div(tiling.rows() * tiling.tile.column_tiles / tiling.splits, tiling.warps() * 16));
}

CostTerms cost_terms(const Card& card, const Gemm& gemm, const WarpgroupTiling& tiling) {
  const WarpgroupTile& tile = tiling.tile;
  const Spread s(card, int64_t{tiling.tiles(gemm)} * tiling.splits, tiling.residents(card));
  const int steps = ceil_div(WarpgroupTiling::steps(gemm), tiling.splits);
  const float work = s.load * static_cast<float>(steps);
  const float serial_work = s.waves * static_cast<float>(steps);
  const bool is_split = tiling.splits > 1;
  // Whole clusters do not quite fill a card.
  const float cluster_load = is_split ? std::ceil(s.mean_load * (tiling.splits > 2 ? 1.12F : 1)) : 0;
  const float cluster_waves = std::ceil(cluster_load / static_cast<float>(tiling.residents(card)));
  return terms(1, s.waves, s.is_crowded, !tile.is_small(),
               // Copying and multiplying.
               serial_work, work * tile.rows(), work * tile.columns, work * tile.rows() * tile.columns,
               s.mean_load * steps * (tile.rows() + tile.columns), !gemm.window.is_pointwise() * work * tile.rows(),
               std::max(serial_work / tiling.stages - 1, 0.0F),
               // The epilogue, which is hidden while another tile follows in the other warpgroup.
               tile.thread_sums(), tile.shared * s.waves * tile.thread_sums(), s.load * tile.rows() * tile.columns,
               // Adding up.
               cluster_waves, cluster_load * tile.parcels(), tiling.splits - 1,
               std::max(cluster_waves - 1, 0.0F) * steps,
               // What no tiling changes.
               1.0F * gemm.window.pixels() * gemm.outputs, 1.0F * gemm.outputs * chunks_of(gemm));
}

CostTerms cost_terms(const Card& card, const ExpandDepthwise& fused, const PatchTiling& tiling) {
  constexpr int kThreads = PatchTiling::kThreads;
  const Window& window = fused.depthwise.window;
  const int registers = tiling.strip == 1 && window.x.kernel == 5 && fused.math == Math::kHalf ? 80 : 128;
  const Spread s(card, tiling.blocks(fused), residents(card, tiling.shared_bytes(fused), kThreads, registers));
  const int chunks = ceil_div(fused.channels, chunk_elements(fused.math));
  const int row_tiles = tiling.row_tiles(window);
  const int tasks = ceil_div(row_tiles, 2) * tiling.channels / 16;
  const int rounds = ceil_div(tasks, kThreads / 32);
  const int strips = tiling.height * ceil_div(tiling.width, tiling.strip);
  const int strip_rounds = ceil_div(strips, kThreads * 4 / tiling.channels);
  const int reads = window.y.kernel * ((tiling.strip - 1) * window.x.stride + window.x.kernel);
  const int copy_rounds = ceil_div(row_tiles * 64, kThreads);
  return terms(1, s.waves, s.load, s.mean_load, s.is_crowded,
               // Staging.
               s.load * row_tiles * chunks, s.load * tiling.channels * chunks, s.waves * copy_rounds,
               s.waves * copy_rounds * chunks, s.waves * tiling.channels,
               // Expanding.
               s.load * tasks, s.load * tasks * chunks, s.waves * rounds, s.waves * rounds * chunks,
               // Sliding.
               s.waves * strip_rounds, s.waves * strip_rounds * reads, s.load * strips * tiling.channels * reads,
               s.load * strips * tiling.strip * tiling.channels, s.load * strips * tiling.strip,
               s.load * strips * tiling.pitch() * reads * window.x.stride);
}

float estimate(const Card& card, const Gemm& gemm, const GemmTiling& tiling) {
  if (const auto* warp = std::get_if<WarpTiling>(&tiling)) {
    return weighted(cost_terms(card, gemm, *warp), kWarpWeights, gemm.math);
  }
  return weighted(cost_terms(card, gemm, std::get<WarpgroupTiling>(tiling)), kWarpgroupWeights, gemm.math);
}

float estimate(const Card& card, const ExpandDepthwise& fused, const PatchTiling& tiling) {
  return weighted(cost_terms(card, fused, tiling), kPatchWeights, fused.math);
}

}  // namespace oarlock::cuda
