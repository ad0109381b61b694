#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <numeric>

#include "core/graph/ops/indexing.h"
#include "core/graph/ops/movement.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

// Floats, or now and then 64-bit integers.
ValueId any_input(TestGraph& g, const Shape& shape, unsigned seed) {
  if (seed % 4 != 0) return g.input(shape);
  const Tensor numbers(DType::kInt64, shape);
  for (int64_t& number : numbers.values<int64_t>()) number = g.pick(-999, 999) * 1'000'000'007;
  return g.input(numbers);
}

Shape any_shape(TestGraph& g) {
  Shape shape;
  const int64_t rank = g.pick(2, 5);
  for (int axis = 0; axis < rank; ++axis) shape.push_back(axis >= rank - 2 ? g.pick({2, 3, 16, 35, 70}) : g.pick(1, 4));
  return shape;
}

TEST_CASE("transposes") {
  const unsigned seed = GENERATE(range(0U, 80U));
  CAPTURE(seed);
  TestGraph g(seed);
  const Shape shape = any_shape(g);
  Dims order = shape;
  std::iota(order.begin(), order.end(), 0);
  for (int axis = 1; axis < order.rank(); ++axis) std::swap(order[axis], order[static_cast<int>(g.pick(0, axis))]);
  g.output(g.transpose(any_input(g, shape, seed), order));
  check_against_reference(g);
}

TEST_CASE("slices, forwards and backwards") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  TestGraph g(seed);
  const Shape shape = any_shape(g);
  std::vector<int64_t> starts;
  std::vector<int64_t> ends;
  std::vector<int64_t> steps;
  for (const int64_t size : shape) {
    steps.push_back(g.pick({1, 1, 1, 2, -1, -3}));
    starts.push_back(g.pick(0, size - 1));
    ends.push_back(steps.back() > 0 ? g.pick(starts.back() + 1, size + 1) : INT64_MIN);
  }
  g.output(g.add(op::Slice{}, {any_input(g, shape, seed), g.ints(starts), g.ints(ends), kNoValue, g.ints(steps)}));
  check_against_reference(g);
}

TEST_CASE("padding and cropping in every mode") {
  const unsigned seed = GENERATE(range(0U, 80U));
  CAPTURE(seed);
  TestGraph g(seed);
  const auto mode = static_cast<op::PadMode>(seed % 4);
  std::vector<int64_t> pads(6);
  for (int64_t& pad : pads) pad = g.pick(-1, 3);
  if (seed % 3 == 0) pads[2] = pads[5] = 0;
  if (seed % 5 == 0) pads[1] = 11;
  if (seed % 20 == 0) pads[4] = -9;
  std::vector<ValueId> inputs = {g.input({4, 5, 8}), g.ints(pads)};
  if (seed % 8 == 0) inputs.push_back(g.scalar(0.5, DType::kFloat32));
  g.output(g.add(op::Pad{mode}, inputs));
  check_against_reference(g);
}

TEST_CASE("gathering elements along any axis") {
  const int axis = GENERATE(0, 1, 2);
  const DType dtype = GENERATE(DType::kInt32, DType::kInt64);
  const bool is_in_range = GENERATE(true, false);
  TestGraph g;
  const Shape shape = {4, 6, 9};
  Shape picked = {3, 6, 7};
  picked[axis] = 11;
  const Tensor indices(DType::kInt64, picked);
  for (int64_t& index : indices.values<int64_t>()) index = g.pick(-shape[axis], shape[axis] - 1);
  if (!is_in_range) indices.values<int64_t>().back() = shape[axis];
  g.output(
      g.add(op::GatherElements{axis}, {g.input(shape), g.input(g.constant_of(g.cast(g.constant(indices), dtype)))}));
  if (is_in_range) return check_against_reference(g);
  CHECK_THROWS_WITH(g.run(*g.compile({})), Catch::Matchers::ContainsSubstring("out of range"));
}

TEST_CASE("concatenating, splitting, gathering and expanding") {
  const unsigned seed = GENERATE(range(0U, 40U));
  CAPTURE(seed);
  TestGraph g(seed);
  const Shape shape = any_shape(g);
  const auto axis = static_cast<int>(g.pick(0, shape.rank() - 1));
  Shape thin = shape;
  thin[axis] = 1;
  const ValueId x = any_input(g, shape, seed);
  const ValueId y = any_input(g, thin, seed);
  const ValueId joined = g.add(op::Concat{axis}, {x, y, x});
  g.output(joined);
  for (const ValueId part : g.add(op::Split{axis}, {joined, g.ints({2, 2 * shape[axis] - 1})}, 2)) g.output(part);
  g.output(g.add(op::Gather{axis}, {joined, g.ints({2, -1, 0, 2, 1})}));
  g.output(g.add(op::Expand{}, {y, g.ints(shape.span())}));
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
