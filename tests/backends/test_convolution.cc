#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>

#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

op::Window any_window(TestGraph& g, int rank) {
  op::Window window;
  for (int axis = 0; axis < rank; ++axis) {
    window.kernel.push_back(g.pick({1, 2, 3, 3, 5}));
    window.strides.push_back(g.pick({1, 1, 2, 3}));
    window.dilations.push_back(g.pick({1, 1, 1, 2}));
    window.pads_begin.push_back(g.pick(0, 2));
    window.pads_end.push_back(g.pick(0, 2));
  }
  if (g.pick(0, 4) == 0) window.padding = g.pick(0, 1) == 0 ? op::Padding::kSameUpper : op::Padding::kSameLower;
  return window;
}

Shape image_for(TestGraph& g, const op::Window& window, int64_t channels, int64_t spare = 14) {
  Shape shape = {g.pick({1, 1, 2})};
  for (int axis = 0; axis < window.rank(); ++axis) shape.push_back(window.extent(axis) + g.pick(0, spare));
  shape.push_back(channels);
  return shape;
}

// Ends the graph with the operator, given weights, perhaps a bias, and perhaps a residual.
template <class Convolution>
void finish(TestGraph& g, Convolution conv, ValueId x, Shape filter, int64_t channels) {
  for (const int64_t size : conv.window.kernel) filter.push_back(size);
  const float scale = std::sqrt(static_cast<float>(channels) / static_cast<float>(filter.count()));
  std::vector<ValueId> inputs = {x, g.weights(filter, scale), g.pick(0, 3) > 0 ? g.weights({channels}) : kNoValue};
  if (g.pick(0, 2) == 0) inputs.push_back(g.input(g.shape(g.add(conv, inputs))));
  conv.activation = g.any_activation();
  g.output(g.add(conv, inputs));
  check_against_reference(g);
}

TEST_CASE("dense and grouped convolutions of any geometry") {
  const unsigned seed = GENERATE(range(0U, 120U));
  CAPTURE(seed);
  TestGraph g(seed);
  const op::Window window = any_window(g, seed % 6 == 0 ? 1 : 2);
  const int64_t groups = g.pick({1, 1, 1, 2, 3});
  const int64_t inputs = g.pick({1, 2, 3, 4, 8, 13, 16, 20});
  const int64_t outputs = groups * g.pick({1, 2, 4, 7, 8, 16, 17, 24, 40, 50});
  finish(g, op::Conv{window, groups}, g.input(image_for(g, window, groups * inputs)), {outputs, inputs}, outputs);
}

TEST_CASE("pointwise convolutions of every width of panel") {
  const int64_t outputs = GENERATE(range(int64_t{1}, int64_t{100}));
  CAPTURE(outputs);
  TestGraph g(static_cast<unsigned>(outputs));
  const op::Window window = op::Window::dense({1, 1});
  const int64_t inputs = g.pick({1, 7, 8, 16, 18, 32, 44});
  finish(g, op::Conv{window}, g.input(image_for(g, window, inputs, 6)), {outputs, inputs}, outputs);
}

TEST_CASE("convolutions deeper than one block of the matrix") {
  const unsigned seed = GENERATE(range(0U, 20U));
  CAPTURE(seed);
  TestGraph g(seed);
  op::Window window = op::Window::dense({3, 3});
  window.strides = {2, 1};
  const int64_t inputs = g.pick({90, 96, 101, 208});
  const int64_t outputs = g.pick({1, 2, 3, 24, 70});
  finish(g, op::Conv{window}, g.input(image_for(g, window, inputs, 5)), {outputs, inputs}, outputs);
}

TEST_CASE("3x3 convolutions large enough for Winograd") {
  const unsigned seed = GENERATE(range(0U, 16U));
  CAPTURE(seed);
  TestGraph g(seed);
  op::Window window = op::Window::dense({3, 3});
  window.pads_begin = {g.pick(0, 2), g.pick(0, 2)};
  window.pads_end = {g.pick(0, 2), g.pick(0, 2)};
  const int64_t inputs = g.pick({24, 32, 37});
  const int64_t outputs = g.pick({24, 32, 43});
  finish(g, op::Conv{window}, g.input({g.pick(1, 2), g.pick(22, 29), g.pick(22, 29), inputs}), {outputs, inputs},
         outputs);
}

TEST_CASE("convolutions whose taps often fall in the padding") {
  const unsigned seed = GENERATE(range(0U, 30U));
  CAPTURE(seed);
  TestGraph g(seed);
  op::Window window = op::Window::dense({3, g.pick({1, 3, 3})});
  window.dilations = {g.pick({1, 4, 9}), g.pick({2, 6, 12})};
  window.strides = {g.pick({1, 1, 2}), g.pick({1, 1, 3})};
  window.pads_begin = window.pads_end = window.dilations;
  const int64_t inputs = g.pick({48, 67, 300});
  const int64_t outputs = g.pick({1, 6, 20, 100});
  finish(g, op::Conv{window}, g.input({g.pick(1, 2), g.pick(1, 8), g.pick(1, 10), inputs}), {outputs, inputs}, outputs);
}

TEST_CASE("depthwise convolutions") {
  const unsigned seed = GENERATE(range(0U, 150U));
  CAPTURE(seed);
  TestGraph g(seed);
  op::Window window = any_window(g, seed % 8 == 0 ? 1 : 2);
  const int64_t channels = g.pick({1, 3, 8, 16, 21, 32, 40});
  Shape shape = image_for(g, window, channels);
  if (seed % 4 != 0) {  // The windows that have tiled kernels, on images that may be narrower than they are.
    const int64_t kernel = g.pick({3, 5, 7});
    window = op::Window::dense({kernel, kernel});
    window.strides = {g.pick(1, 2), g.pick(1, 2)};
    window.pads_begin = window.pads_end = {kernel / 2, kernel / 2};
    if (g.pick(0, 2) == 0) window.padding = op::Padding::kSameUpper;
    shape = {g.pick(1, 2), g.pick(1, 9), g.pick(1, 35), channels};
  }
  finish(g, op::Conv{window, channels}, g.input(shape), {channels, 1}, channels);
}

TEST_CASE("depthwise convolutions of any window over wide rows") {
  const unsigned seed = GENERATE(range(0U, 90U));
  CAPTURE(seed);
  TestGraph g(seed);
  op::Window window = any_window(g, 2);
  window.kernel[1] = g.pick({2, 3, 3, 9});
  if (seed % 3 != 0) window.strides[1] = 1;
  if (seed % 3 == 1) {
    window.kernel[1] = g.pick({3, 5});
    window.dilations[1] = g.pick(2, 3);
    window.pads_begin[1] = window.dilations[1] * g.pick(0, window.kernel[1] / 2);
  }
  const int64_t channels = g.pick({1, 2, 3, 4, 5, 19, 53, 107});
  Shape shape = image_for(g, window, channels, 3);
  shape[2] += g.pick({5, 20, 40, 150});
  finish(g, op::Conv{window, channels}, g.input(shape), {channels, 1}, channels);
}

TEST_CASE("a first convolution of a channels-first image") {
  const unsigned seed = GENERATE(range(0U, 30U));
  CAPTURE(seed);
  TestGraph g(seed);
  const op::Window window = any_window(g, 2);
  const Shape image = image_for(g, window, g.pick({1, 3, 3, 4, 6}), 40);
  const ValueId x = g.to_channels_last(g.input({image[0], image[3], image[1], image[2]}), 4);
  const int64_t outputs = g.pick({3, 8, 8, 10, 16, 32});
  finish(g, op::Conv{window}, x, {outputs, image[3]}, outputs);
}

TEST_CASE("transposed convolutions") {
  const unsigned seed = GENERATE(range(0U, 80U));
  CAPTURE(seed);
  TestGraph g(seed);
  op::ConvTranspose conv{any_window(g, seed % 7 == 0 ? 1 : 2), g.pick({1, 1, 2})};
  if (seed % 3 == 0) {
    conv.window = op::Window::dense(conv.window.kernel);
    conv.window.strides = conv.window.kernel;
  } else {
    for (const int64_t stride : conv.window.strides) conv.output_padding.push_back(g.pick(0, stride - 1));
  }
  const int64_t inputs = conv.groups * g.pick({1, 3, 8, 24});
  const int64_t outputs = g.pick({1, 2, 5, 12, 24});
  Shape shape = image_for(g, conv.window, inputs, 3);
  for (int axis = 1; axis < shape.rank() - 1; ++axis) shape[axis] += 4;
  finish(g, conv, g.input(shape), {inputs, outputs}, outputs * conv.groups);
}

TEST_CASE("depthwise transposed convolutions") {
  const unsigned seed = GENERATE(range(0U, 20U));
  CAPTURE(seed);
  TestGraph g(seed);
  const int64_t channels = g.pick({2, 8, 21});
  const op::ConvTranspose conv{any_window(g, seed % 7 == 0 ? 1 : 2), channels};
  Shape shape = image_for(g, conv.window, channels, 3);
  for (int axis = 1; axis < shape.rank() - 1; ++axis) shape[axis] += 4;
  finish(g, conv, g.input(shape), {channels, 1}, channels);
}

TEST_CASE("convolutions of volumes") {
  const unsigned seed = GENERATE(range(0U, 30U));
  CAPTURE(seed);
  TestGraph g(seed);
  const op::Window window = any_window(g, 3);
  const int64_t groups = g.pick({1, 1, 2, 9});
  const int64_t inputs = groups == 9 ? 1 : g.pick({1, 3, 8});
  const int64_t outputs = groups * (groups == 9 ? 1 : g.pick({1, 5, 12}));
  finish(g, op::Conv{window, groups}, g.input(image_for(g, window, groups * inputs, 3)), {outputs, inputs}, outputs);
}

TEST_CASE("transposed convolutions of volumes") {
  const unsigned seed = GENERATE(range(0U, 16U));
  CAPTURE(seed);
  TestGraph g(seed);
  op::ConvTranspose conv{any_window(g, 3), g.pick(1, 2)};
  conv.window.strides[0] = conv.window.kernel[0];
  conv.window.dilations[0] = 1;
  conv.window.pads_begin[0] = conv.window.pads_end[0] = 0;
  const int64_t outputs = g.pick({1, 7});
  finish(g, conv, g.input({g.pick(1, 2), g.pick(1, 3), 5, 6, 6}), {6, outputs}, outputs * conv.groups);
}

TEST_CASE("a volume whose size is not known until the run") {
  const int64_t depth = GENERATE(2, 3, 6);
  TestGraph g;
  const op::Conv conv{op::Window::dense({3, 2, 2})};
  g.output(g.add(conv, {g.free_input({2, depth, 4, 5, 3}), g.weights({5, 3, 3, 2, 2})}));
  if (depth < 3) {
    CHECK_THROWS_WITH(g.run(*g.compile({})), Catch::Matchers::ContainsSubstring("input"));
  } else {
    check_against_reference(g);
  }
}

TEST_CASE("strided volumes with automatic padding and a free batch") {
  TestGraph g;
  op::Conv conv{op::Window::dense({3, 3, 3})};
  conv.window.padding = op::Padding::kSameUpper;
  conv.window.strides = {2, 1, 2};
  ValueId x = g.input({2, 6, 4, 7, 3});
  (*g.graph().values[x].type.shape)[0] = kUnknownDim;
  for (int layer = 0; layer < 2; ++layer) x = g.add(conv, {x, g.weights({3, 3, 3, 3, 3}, 0.2F)});
  g.output(x);
  check_against_reference(g);
}

TEST_CASE("convolutions whose weights are inputs") {
  const unsigned seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  TestGraph g(seed);
  const op::Window window = seed % 4 == 0 ? op::Window::dense({3, 3}) : any_window(g, 2);
  const int64_t groups = g.pick({1, 2, 24});
  const ValueId x = g.input(image_for(g, window, 24, 24));
  std::vector<ValueId> inputs = {x, g.input(g.random({24, 24 / groups, window.kernel[0], window.kernel[1]}, 0.1F)),
                                 seed % 2 == 0 ? g.input({24}) : kNoValue};
  if (seed % 3 == 0)
    inputs.push_back(g.input(seed % 2 == 0 ? g.shape(g.add(op::Conv{window, groups}, inputs)) : Shape{24}));
  g.output(g.add(op::Conv{window, groups, g.any_activation()}, inputs));
  check_against_reference(g);
}

TEST_CASE("an infinite weight makes NaN of the padding") {
  const bool is_constant = GENERATE(false, true);
  const int64_t groups = GENERATE(1, 64);
  TestGraph g;
  op::Window window = op::Window::dense({3, 3});
  window.pads_begin = window.pads_end = window.dilations = {4, 4};
  const Tensor weights = g.random({64, 64 / groups, 3, 3});
  *weights.data<float>() = INFINITY;
  const ValueId x = g.input({1, 5, 6, 64});
  g.output(g.add(op::Conv{window, groups}, {x, is_constant ? g.constant(weights) : g.input(weights)}));
  check_against_reference(g);
}

TEST_CASE("a residual that turns out to broadcast") {
  const bool is_residual_larger = GENERATE(false, true);
  TestGraph g;
  const Shape small = {2, 1, 1, 5};
  const Shape large = {2, 6, 7, 5};
  const ValueId x = g.free_input(is_residual_larger ? small : large);
  const ValueId residual = g.free_input(is_residual_larger ? large : small);
  const op::Conv conv{op::Window::dense({1, 1}), 1, {op::UnaryKind::kClip, 0, 1}};
  g.output(g.add(conv, {x, g.weights({5, 5, 1, 1}), g.weights({5}), residual}));
  check_against_reference(g);
}

TEST_CASE("convolutions that have no tuned kernel") {
  TestGraph g;
  g.output(
      g.add(op::Conv{op::Window::dense({2, 2, 2, 2})}, {g.input({1, 3, 4, 4, 4, 3}), g.weights({5, 3, 2, 2, 2, 2})}));
  g.output(g.add(op::ConvTranspose{op::Window::dense({3, 3})}, {g.input({1, 5, 5, 2}), g.input({2, 4, 3, 3})}));
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("an empty batch") {
  TestGraph g;
  g.output(g.relu(g.conv(g.input({0, 5, 5, 3}), 4, 3)));
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
