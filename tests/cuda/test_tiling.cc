#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "core/backends/cuda/module/tiling.h"
#include "tests/cuda/cards.h"
#include "tests/support/test_graph.h"

namespace oarlock::cuda {
namespace {

Window square_window(int64_t images, int64_t size, int64_t kernel, int64_t stride) {
  const auto narrow = [](int64_t number) { return static_cast<int>(number); };
  const WindowAxis axis = {narrow(size),      narrow((size - 1) / stride + 1), narrow(kernel), narrow(stride), 1,
                           narrow(kernel / 2)};
  return {narrow(images), axis, axis};
}

Gemm layer(Math math, const Window& window, int64_t channels, int64_t outputs) {
  return {math, operand_type(math), window, 1, static_cast<int>(channels), static_cast<int>(outputs)};
}

TEST_CASE("every layer gets a tiling that the card can run") {
  test::TestGraph random(GENERATE(range(0U, 150U)));
  const auto math = static_cast<Math>(random.pick(0, 2));
  const Window window = square_window(random.pick({1, 1, 3, 64}), random.pick({1, 7, 30, 200}), random.pick({1, 3, 5}),
                                      random.pick(1, 2));
  const Gemm gemm = layer(math, window, random.pick({8, 40, 512, 20000}), random.pick({1, 10, 64, 1000}));
  for (const Card& card : {kTuring, kAda, kHopper}) {
    const GemmTiling chosen = choose_tiling(card, gemm);
    if (const auto* tiling = std::get_if<WarpTiling>(&chosen)) {
      CHECK(tiling->shared_bytes() <= card.shared_bytes);
      CHECK(tiling->tile.suits(math));
      CHECK((tiling->splits == 1 || card.overlaps));
      CHECK(ceil_div(chunks_of(gemm), tiling->splits) * (tiling->splits - 1) < chunks_of(gemm));
    } else {
      const auto& wide = std::get<WarpgroupTiling>(chosen);
      CHECK(card.warpgroup);
      CHECK(wide.shared_bytes() <= card.shared_bytes);
      CHECK(wide.tile.suits(math));
      CHECK(ceil_div(WarpgroupTiling::steps(gemm), wide.splits) * (wide.splits - 1) < WarpgroupTiling::steps(gemm));
    }
    if (window.taps() == 1) continue;
    const int channels = static_cast<int>(random.pick(1, 4 * ExpandDepthwise::kMaxChunks)) * piece_elements(math);
    const ExpandDepthwise fused = {math, channels, channels, {}, {operand_type(math), window, 4 * channels}};
    CHECK(choose_tiling(card, fused).shared_bytes(fused) <= card.shared_bytes);
  }
}

TEST_CASE("a large product gets large tiles") {
  const GemmTiling chosen = choose_tiling(kHopper, layer(Math::kHalf, square_window(1, 64, 1, 1), 1024, 4096));
  const WarpgroupTile tile = std::get<WarpgroupTiling>(chosen).tile;
  CHECK(tile.rows() * tile.columns >= 128 * 128);
}

TEST_CASE("a deep product with few outputs is shared out along its depth") {
  const GemmTiling chosen = choose_tiling(kHopper, layer(Math::kHalf, square_window(1, 7, 3, 1), 512, 512));
  CHECK(std::visit([](const auto& tiling) { return tiling.splits; }, chosen) > 1);
}

}  // namespace
}  // namespace oarlock::cuda
