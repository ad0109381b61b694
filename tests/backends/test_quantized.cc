// Quantised models, spelt as importers spell them. The reference back end runs that arithmetic as it stands.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/graph/ops/image.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using op::BinaryKind;

// Steps are powers of two, so that float32 is exact and the results must be equal, ties included.
struct Levels {
  double step;
  double zero;
  DType dtype = DType::kUInt8;
};

ValueId with(TestGraph& g, BinaryKind kind, ValueId x, double number) {
  return g.binary(kind, x, g.scalar(number, DType::kFloat32));
}

ValueId quantize(TestGraph& g, ValueId x, const Levels& levels) {
  const float low = levels.dtype == DType::kInt8 ? -128 : 0;
  const ValueId steps = g.unary(op::UnaryKind::kRound, with(g, BinaryKind::kDiv, x, levels.step));
  return g.cast(g.unary(op::UnaryKind::kClip, with(g, BinaryKind::kAdd, steps, levels.zero), low, low + 255),
                levels.dtype);
}

ValueId dequantize(TestGraph& g, ValueId bytes, const Levels& levels) {
  return with(g, BinaryKind::kMul, with(g, BinaryKind::kSub, g.cast(bytes, DType::kFloat32), levels.zero), levels.step);
}

ValueId round_trip(TestGraph& g, ValueId x, const Levels& levels) {
  return dequantize(g, quantize(g, x, levels), levels);
}

// Each output channel has both ends of the range, which leaves no doubt about its step.
ValueId whole_weights(TestGraph& g, const Shape& shape, int64_t low, int64_t high, float step) {
  Tensor weights(DType::kFloat32, shape);
  const size_t depth = weights.size() / static_cast<size_t>(shape[0]);
  for (size_t i = 0; i < weights.size(); ++i) {
    const int64_t steps = i % depth == 0 ? low : (i % depth == 1 ? high : g.pick(low, high));
    weights.data<float>()[i] = static_cast<float>(steps) * step;
  }
  return g.constant(weights);
}

TEST_CASE("quantised convolutions are exact") {
  const unsigned seed = GENERATE(range(0U, 40U));
  CAPTURE(seed);
  TestGraph g(seed);
  const int64_t kernel = g.pick({1, 3});
  const int64_t channels = g.pick({2, 3, 5, 16, 35});
  const Levels levels =
      seed % 2 == 0 ? Levels{1.0 / 128, static_cast<double>(g.pick(0, 255))} : Levels{1.0 / 64, -3, DType::kInt8};
  const bool is_planar = seed % 3 == 0;
  ValueId x = round_trip(g, g.input(is_planar ? Shape{2, channels, 9, 21} : Shape{2, 9, 21, channels}), levels);
  if (is_planar) x = g.to_channels_last(x, 4);
  op::Window window = op::Window::dense({kernel, kernel});
  window.strides = {g.pick(1, 2), 1};
  window.pads_begin = window.pads_end = {kernel / 2, g.pick(0, 1)};
  // A zero point takes weights beyond a signed byte.
  const int64_t shift = seed % 5 == 0 ? 90 : 0;
  const ValueId weights =
      whole_weights(g, {g.pick({1, 7, 24, 70}), channels, kernel, kernel}, shift - 128, shift + 127, 1.0F / 256);
  const ValueId y = g.add(op::Conv{window}, {x, weights});
  g.output(seed % 4 == 0 ? y : round_trip(g, g.relu(y), {1.0 / 64, 11}));
  CHECK_THAT(check_against_reference(g, {}, 0), ContainsSubstring("cpu int"));
}

TEST_CASE("quantised sums are exact at the extremes") {
  // Neighbouring products of 255 and -128 would saturate 16 bits.
  constexpr int64_t kDepth = 512;
  TestGraph g;
  Tensor x(DType::kFloat32, {3, kDepth});
  std::ranges::fill(x.values<float>(), 255.0F);
  Tensor weights(DType::kFloat32, {20, kDepth});
  for (size_t i = 0; i < weights.size(); ++i) {
    weights.data<float>()[i] = i % kDepth == 0 ? 1.0F : (i / kDepth % 2 == 0 ? -128.0F : 127.0F);
  }
  const ValueId data = round_trip(g, g.input(x), {1, 0});
  g.output(g.add(op::MatMul{false, true}, {data, g.constant(weights)}));
  CHECK_THAT(check_against_reference(g, {}, 0), ContainsSubstring("cpu int"));
}

TEST_CASE("bytes are followed through pooling, and shared between readers") {
  TestGraph g;
  const Levels levels{1.0 / 64, 100};
  const ValueId pooled =
      g.add(op::Pool{op::PoolKind::kMax, op::Window::dense({2, 2})}, {quantize(g, g.input({1, 6, 6, 8}), levels)});
  const ValueId steps = with(g, BinaryKind::kSub, g.cast(pooled, DType::kFloat32), levels.zero);
  const ValueId sums =
      g.add(op::Conv{op::Window::dense({1, 1})}, {steps, whole_weights(g, {8, 8, 1, 1}, -127, 127, 1)});
  g.output(g.binary(BinaryKind::kAdd, with(g, BinaryKind::kMul, sums, 1.0 / 4096), dequantize(g, pooled, levels)));
  CHECK_THAT(check_against_reference(g, {}, 0), ContainsSubstring("cpu int"));
}

TEST_CASE("a shortcut is added between two roundings") {
  // With free sizes, it shows only in the run that a shortcut of one row broadcasts.
  const int64_t shortcut_rows = GENERATE(1, 9);
  const int64_t depth = GENERATE(30, 512, 1600);
  TestGraph g;
  const ValueId x = round_trip(g, g.reshape(g.free_input({9, depth}), {-1, depth}), {1.0 / 16, 128});
  const ValueId shortcut = g.reshape(g.free_input({shortcut_rows, 40}), {-1, 40});
  const ValueId product = g.add(op::MatMul{false, true}, {x, whole_weights(g, {40, depth}, -127, 127, 1.0F / 1024)});
  g.output(round_trip(g, g.binary(BinaryKind::kAdd, round_trip(g, product, {1.0 / 32, 90}), shortcut), {1.0 / 16, 20}));
  CHECK(check_against_reference(g, {}, 0).ends_with("cpu") == (depth > 512));
}

TEST_CASE("weights that are not quantised stay in fp32") {
  TestGraph g;
  g.output(g.add(op::MatMul{}, {round_trip(g, g.input({4, 64}), {1.0 / 128, 128}), g.weights({64, 64})}));
  CHECK(check_against_reference(g, {}, 2e-5) == "cpu, cpu");
}

}  // namespace
}  // namespace oarlock::test
