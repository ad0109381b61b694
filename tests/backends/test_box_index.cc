#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <set>

#include "core/backends/reference/box_index.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using reference::Box;

float overlap_of(const Box& a, const Box& b, float extra) {
  const float width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const float height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (width < 0 || height < 0) return 0;
  const auto area = [extra](const Box& box) { return (box[2] - box[0] + extra) * (box[3] - box[1] + extra); };
  const float shared = (width + extra) * (height + extra);
  return shared / (area(a) + area(b) - shared);
}

TEST_CASE("the index of boxes finds what a look at every box does") {
  const bool inclusive = GENERATE(false, true);
  const float threshold = GENERATE(0.0F, 0.25F, 0.5F, 1.0F);
  TestGraph g;
  reference::BoxIndex index(inclusive);
  std::vector<Box> boxes;
  size_t found_in_all = 0;
  while (boxes.size() < 700) {
    // Whole numbers make boxes touch, coincide and sit right on the threshold.
    Box box;
    for (size_t axis = 0; axis < 2; ++axis) {
      box[axis] = static_cast<float>(g.pick(-20, 20));
      box[axis + 2] = box[axis] + static_cast<float>(g.pick(-1, g.pick({3, 8, 60})));
    }
    if (g.pick(0, 30) == 0) box[static_cast<size_t>(g.pick(0, 3))] = g.pick(0, 1) == 0 ? NAN : INFINITY;
    std::set<size_t> expected;
    for (size_t i = 0; i < boxes.size(); ++i) {
      if (overlap_of(boxes[i], box, inclusive ? 1 : 0) > threshold) expected.insert(i);
    }
    std::set<size_t> found;
    CHECK(!index.search(box, threshold, [&](size_t position, float) { return !found.insert(position).second; }));
    REQUIRE(found == expected);
    CHECK(index.covers(box, threshold) == !expected.empty());
    found_in_all += found.size();
    index.add(boxes.emplace_back(box));
  }
  CHECK((found_in_all > 100) == (threshold < 1));
}

}  // namespace
}  // namespace oarlock::test
