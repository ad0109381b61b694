// What the CPU back end does across layers: shortcuts kept in rings, slices by columns, and merged layers.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "core/graph/ops/image.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using op::BinaryKind;

ValueId depthwise(TestGraph& g, ValueId x, int64_t stride = 1) {
  return g.conv(x, g.shape(x).back(), g.pick({3, 5}), stride, g.shape(x).back());
}

// Something shaped like x.
ValueId any_branch(TestGraph& g, ValueId x) {
  const Shape shape = g.shape(x);
  switch (g.pick(0, 6)) {
    case 0:
      return x;
    case 1:
      return g.conv(g.relu(depthwise(g, x)), shape[3], 1);
    case 2:
      return g.conv(g.relu(g.conv(x, 16, 3)), shape[3], 3);
    case 3:
      return depthwise(g, x);
    case 4:
      return g.add(op::Resize{{1, 2}}, {g.conv(x, shape[3], 1, 2), g.ints({shape[1], shape[2]})});
    case 5:
      return g.binary(BinaryKind::kAdd, x, any_branch(g, g.relu(x)));
    default:
      return g.conv(x, shape[3], 1);
  }
}

TEST_CASE("branches that part and meet again") {
  const unsigned seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  TestGraph g(seed);
  ValueId x = g.relu(g.conv(g.input({1, g.pick(300, 330), g.pick(36, 40), 3}), 20, 1));
  for (int block = 0; block < 2; ++block) {
    const ValueId left = any_branch(g, x);
    x = g.relu(g.binary(BinaryKind::kAdd, left, any_branch(g, x)));
  }
  const ValueId skipping = g.conv(x, 8, 1, 2);
  g.output(g.add(op::Concat{3}, {skipping, depthwise(g, x, 2)}));
  check_against_reference(g);
}

TEST_CASE("lines of text, which threads divide by columns") {
  const unsigned seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  TestGraph g(seed);
  const ValueId line = g.input({1, g.pick(2, 9), g.pick(250, 330), 16});
  ValueId x = g.add(g.any_activation(), {depthwise(g, g.relu(g.conv(line, g.pick({40, 96}), 1)), g.pick(1, 2))});
  const auto kind = seed % 3 == 0 ? op::ReduceKind::kMax : op::ReduceKind::kMean;
  x = g.binary(BinaryKind::kMul, x, g.add(op::Reduce{kind}, {x, g.ints({1, 2})}));
  x = g.conv(x, 48, 1);
  x = g.binary(BinaryKind::kAdd, x, g.conv(depthwise(g, x), 48, 1));
  x = g.binary(BinaryKind::kMul, x, g.input({1, g.shape(x)[1], g.shape(x)[2], 1}));
  g.output(g.add(op::Pool{op::PoolKind::kMax, op::Window::dense({1, 3})}, {x}));
  check_against_reference(g);
}

TEST_CASE("first convolutions of any width and geometry") {
  const int64_t outputs = GENERATE(range(int64_t{3}, int64_t{34}));
  CAPTURE(outputs);
  TestGraph g(static_cast<unsigned>(outputs));
  op::Window window = op::Window::dense({g.pick(1, 3), g.pick({1, 2, 3, 7})});
  window.strides = {g.pick(1, 3), g.pick(1, 2)};
  window.dilations = {g.pick(1, 2), g.pick(1, 3)};
  window.pads_begin = {g.pick(0, 3), g.pick(0, 3)};
  window.pads_end = {g.pick(0, 3), g.pick(0, 3)};
  const int64_t inputs = g.pick(1, 4);
  const ValueId image = g.to_channels_last(g.input({g.pick(1, 2), inputs, g.pick(5, 12), g.pick(50, 110)}), 4);
  const ValueId weights = g.weights({outputs, inputs, window.kernel[0], window.kernel[1]}, 0.3F);
  g.output(g.add(op::Conv{window, 1, g.any_activation()}, {image, weights, g.weights({outputs})}));
  check_against_reference(g);
}

TEST_CASE("narrow heads on one image") {
  const unsigned seed = GENERATE(range(0U, 8U));
  CAPTURE(seed);
  TestGraph g(seed);
  const ValueId x = g.input({g.pick(1, 2), 9, 11, 24});
  for (int head = 0; head < 6; ++head) {
    const ValueId result = g.conv(x, g.pick({1, 2, 3, 4, 10, 20}), g.pick({1, 1, 3}));
    g.output(g.to_channels_first(g.pick(0, 3) == 0 ? g.relu(result) : result, 4));
  }
  check_against_reference(g);
}

TEST_CASE("narrow heads that each have a depthwise convolution") {
  const unsigned seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  TestGraph g(seed);
  const ValueId x = g.input({g.pick(1, 2), 9, 11, 24});
  std::vector<std::pair<ValueId, int64_t>> heads;
  for (const int64_t channels : {1, 4, 1, 7}) heads.emplace_back(g.conv(x, channels, 1), channels);
  if (seed % 4 == 1) g.output(heads[1].first);
  if (seed % 2 == 0) std::ranges::reverse(heads);
  for (const auto& [head, channels] : heads) {
    g.output(g.conv(head, channels, seed % 4 == 3 ? g.pick({3, 5}) : 3, 1, channels));
  }
  check_against_reference(g);
}

TEST_CASE("narrow heads stay in fp32 together, as each would alone") {
  TestGraph g;
  const ValueId x = g.input({1, 9, 11, 64});
  for (int head = 0; head < 3; ++head) g.output(g.conv(x, 12, 3));
  check_against_reference(g, {.precision = "int8"}, 1e-4);
}

TEST_CASE("a shuffle of two joined parts") {
  const int64_t first = GENERATE(10, 29, 31);
  TestGraph g;
  const ValueId joined = g.add(op::Concat{1}, {g.to_channels_first(g.input({2, 5, 7, first}), 4),
                                               g.to_channels_first(g.input({2, 5, 7, 58 - first}), 4)});
  const ValueId swapped = g.transpose(g.reshape(joined, {0, 2, 29, 5, 7}), {0, 2, 1, 3, 4});
  g.output(g.reshape(swapped, {0, 58, 5, 7}));
  check_against_reference(g);
}

TEST_CASE("arithmetic on each of a few channels") {
  const int64_t channels = GENERATE(2, 3, 7, 15);
  TestGraph g;
  g.output(g.binary(BinaryKind::kSub, g.input({1, 9, 13, channels}), g.weights({channels})));
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
