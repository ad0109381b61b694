#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>

#include "core/graph/ops/image.h"
#include "core/graph/ops/sampling.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

TEST_CASE("pooling") {
  const unsigned seed = GENERATE(range(0U, 150U));
  CAPTURE(seed);
  TestGraph g(seed);
  op::Pool pool{static_cast<op::PoolKind>(seed % 3), {}};
  op::Window& window = pool.window;
  window.rounding = g.pick(0, 1) == 0 ? op::Rounding::kFloor : op::Rounding::kCeilInside;
  Shape shape = {g.pick(1, 2)};
  for (int axis = 0; axis < (seed % 7 == 0 ? 1 : seed % 7 == 1 ? 3 : 2); ++axis) {
    window.kernel.push_back(seed % 7 == 2 ? g.pick(5, 9) : g.pick({2, 2, 3, 3, 5}));
    window.strides.push_back(g.pick(1, 3));
    window.dilations.push_back(g.pick({1, 1, 1, 2}));
    window.pads_begin.push_back(g.pick(0, 1));
    window.pads_end.push_back(g.pick(0, 1));
    shape.push_back(window.extent(axis) + g.pick(0, 12));
  }
  shape.push_back(g.pick({1, 3, 10, 16, 37}));
  g.output(g.add(pool, {g.input(shape)}));
  check_against_reference(g);
}

TEST_CASE("an average of no elements is zero") {
  const int rank = GENERATE(2, 3);
  TestGraph g;
  op::Window window = op::Window::dense(Dims::filled(rank, 2));
  window.strides = window.kernel;
  window.pads_begin = window.pads_end = Dims::filled(rank, 1);
  window.rounding = op::Rounding::kCeil;
  g.output(g.add(op::Pool{op::PoolKind::kAverage, window}, {g.input(Shape::filled(rank + 2, 3))}));
  check_against_reference(g);
}

TEST_CASE("bilinear samples at points inside and outside the image") {
  const unsigned seed = GENERATE(range(0U, 16U));
  CAPTURE(seed);
  TestGraph g(seed);
  const Tensor points = g.random({2, 7, 9, 2}, 8);
  std::ranges::copy(std::array{0.0F, -1.0F, 5.0F, 2.0F, 1e30F, 1.5F, 2.5F, -INFINITY, NAN, 1.0F}, points.data<float>());
  const op::GridSample sample{.border = seed % 2 == 0 ? op::Border::kZeros : op::Border::kEdge};
  g.output(g.add(sample, {g.input({2, g.pick(1, 6), 6, g.pick({1, 3, 16, 21})}), g.input(points)}));
  check_against_reference(g);
}

TEST_CASE("resizing") {
  const unsigned seed = GENERATE(range(0U, 90U));
  CAPTURE(seed);
  TestGraph g(seed);
  const std::vector<Dims> choices = {{1, 2}, {1, 2}, {2, 3}, {1}, {2}};
  const op::Resize resize{.axes = choices[seed % choices.size()],
                          .interpolation = static_cast<op::Interpolation>(seed % 3),
                          .coordinates = static_cast<op::Coordinates>(g.pick(0, 4)),
                          .rounding = static_cast<op::NearestRounding>(g.pick(0, 3))};
  const ValueId x = g.input({g.pick(1, 2), g.pick(1, 11), g.pick(1, 11), g.pick({1, 3, 16, 21})});
  std::vector<int64_t> sizes;
  std::vector<float> scales;
  for (int i = 0; i < resize.axes.rank(); ++i) {
    sizes.push_back(g.pick(1, 25));
    scales.push_back(static_cast<float>(g.pick(2, 6)) / 2);
  }
  const ValueId scale_input = g.constant(Tensor::from<float>({resize.axes.rank()}, scales));
  g.output(seed % 2 == 0 ? g.add(resize, {x, g.ints(sizes)}) : g.add(resize, {x, kNoValue, scale_input}));
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
