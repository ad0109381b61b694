#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>

#include "core/graph/ops/search.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

// A third of them have many ties, and another third a few values that are awkward to order.
ValueId scores(TestGraph& g, const Shape& shape, unsigned seed) {
  const Tensor values = g.random(shape, 3);
  for (float& value : values.values<float>()) {
    if (seed % 3 == 1) value = std::round(value);
    if (seed % 3 == 2 && g.pick(0, 19) == 0) {
      value = std::array{-0.0F, 0.0F, INFINITY, -INFINITY, NAN, -NAN}[static_cast<size_t>(g.pick(0, 5))];
    }
  }
  return g.input(values);
}

TEST_CASE("the position of the largest or smallest element along any axis") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  TestGraph g(seed);
  const ValueId x = scores(g, {g.pick(1, 3), g.pick({1, 2, 19, 45}), g.pick({1, 3, 16, 23, 47, 48, 131})}, seed);
  for (const int64_t axis : {0, 1, 2}) {
    for (const bool largest : {false, true}) g.output(g.add(op::ArgExtreme{axis, largest, seed % 2 == 0}, {x}));
  }
  check_against_reference(g);
}

TEST_CASE("the best few elements of each row") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  TestGraph g(seed);
  const int64_t length = g.pick({1, 5, 16, 17, 100, 1003});
  const ValueId x = scores(g, {g.pick(1, 4), length}, seed);
  const ValueId k = g.ints({std::min(length, g.pick({1, 2, 9, 40, length}))});
  for (const ValueId result : g.add(op::TopK{-1, seed % 2 == 0}, {x, k}, 2)) g.output(result);
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
