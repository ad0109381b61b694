#include <catch2/catch_test_macros.hpp>

#include "core/graph/ops/sampling.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

TEST_CASE("aligned region pooling, with regions that are outside the image or inside out") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    TestGraph g(seed);
    const int64_t count = g.pick(1, 40);
    const Tensor images(DType::kInt64, {count});
    for (int64_t& image : images.values<int64_t>()) image = g.pick(-2, 1);
    const Tensor regions = g.random({count, 4}, 12);
    for (size_t i = 0; i < regions.size(); ++i) regions.data<float>()[i] += i % 4 < 2 ? 8 : 20;
    const op::RegionPool pool{.height = g.pick(1, 4),
                              .width = g.pick(1, 7),
                              .scale = 1 / static_cast<float>(g.pick(1, 3)),
                              .samples = g.pick(0, 3),
                              .half_pixel = g.pick(0, 1) == 1};
    const ValueId x = g.input({2, g.pick(1, 20), g.pick(1, 20), g.pick({1, 5, 16, 37})});
    g.output(g.add(pool, {x, g.input(regions), g.input(images)}));
    check_against_reference(g);
  }
}

}  // namespace
}  // namespace oarlock::test
