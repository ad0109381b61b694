// Operators together, on images large enough to be run depth first, band by band.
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

ValueId squeeze_excite(TestGraph& g, ValueId x) {
  const ValueId mean = g.add(op::Reduce{op::ReduceKind::kMean}, {x, g.ints({1, 2})});
  const ValueId gate = g.conv(g.relu(g.conv(mean, 6, 1)), g.shape(x).back(), 1);
  return g.binary(BinaryKind::kMul, x, g.unary(op::UnaryKind::kHardSigmoid, gate, 0.2F, 0.5F));
}

ValueId upsample(TestGraph& g, ValueId x, const Shape& like, op::Interpolation interpolation) {
  return g.add(op::Resize{{1, 2}, interpolation}, {x, g.ints({like[1], like[2]})});
}

ValueId any_layer(TestGraph& g, ValueId x) {
  const Shape shape = g.shape(x);
  const int64_t channels = shape.back();
  const bool is_large = shape[1] > 70;
  const int64_t stride = is_large ? g.pick(1, 2) : 1;
  switch (g.pick(0, 11)) {
    case 0:
      return g.add(g.any_activation(), {g.conv(x, g.pick({8, 16, 24}), 3, stride)});
    case 1:
      return g.add(g.any_activation(), {g.conv(x, channels, g.pick({3, 5}), stride, channels)});
    case 2: {
      const ValueId expanded = g.relu(g.conv(x, 40, 1));
      return g.binary(BinaryKind::kAdd, x, g.conv(g.relu(g.conv(expanded, 40, 3, 1, 40)), channels, 1));
    }
    case 3: {
      op::Window window = op::Window::dense({3, 3});
      window.strides = {stride, stride};
      window.rounding = op::Rounding::kCeilInside;
      return g.add(op::Pool{static_cast<op::PoolKind>(g.pick(0, 1)), window}, {x});
    }
    case 4:
      return g.binary(BinaryKind::kPRelu, x, g.weights({channels}));
    case 5:
      return g.conv(squeeze_excite(g, x), g.pick({8, 24}), 1);
    case 6:
      return g.binary(BinaryKind::kAdd, x, squeeze_excite(g, x));
    case 7: {
      const ValueId coarse = g.input({shape[0], shape[1] / 2, shape[2] / 2, channels});
      return g.binary(BinaryKind::kAdd, upsample(g, coarse, shape, static_cast<op::Interpolation>(g.pick(0, 1))), x);
    }
    case 8: {
      const ValueId coarse = g.input({shape[0], shape[1] / 4, shape[2] / 4, 8});
      return g.add(op::Concat{3}, {upsample(g, coarse, shape, op::Interpolation::kNearest), g.conv(x, 16, 1)});
    }
    case 9: {
      if (is_large) return upsample(g, x, {0, shape[1] - 9, shape[2] + 5}, op::Interpolation::kLinear);
      op::Window window = op::Window::dense(Dims::filled(2, g.pick(2, 3)));
      window.strides = {2, 2};
      return g.add(op::ConvTranspose{window}, {x, g.weights({channels, 8, window.kernel[0], window.kernel[1]}, 0.3F)});
    }
    default:
      return g.add(g.any_activation(), {g.conv(x, g.pick({8, 20, 24, 32}), 1)});
  }
}

TEST_CASE("random convolutional networks") {
  const unsigned seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  TestGraph g(seed);
  const ValueId image = g.input({seed % 5 == 0 ? 2 : 1, 3, g.pick(85, 110), g.pick(60, 90)});
  ValueId x = g.relu(g.conv(g.to_channels_last(image, 4), g.pick({8, 16, 24}), 3));
  for (int layer = 0; layer < 5; ++layer) x = any_layer(g, x);
  g.output(g.to_channels_first(x, 4));
  check_against_reference(g);
}

TEST_CASE("a transformer layer") {
  const int64_t tokens = GENERATE(5, 64);
  TestGraph g;
  constexpr int64_t kWidth = 128;
  const auto dense = [&](ValueId x, int64_t columns) {
    const ValueId product = g.add(op::MatMul{}, {x, g.weights({g.shape(x).back(), columns}, 0.1F)});
    return g.binary(BinaryKind::kAdd, product, g.weights({columns}, 0.1F));
  };
  const auto add_and_normalize = [&](ValueId a, ValueId b) {
    return g.add(op::LayerNorm{}, {g.binary(BinaryKind::kAdd, a, b), g.weights({kWidth}), g.weights({kWidth})});
  };
  const ValueId x = g.input({2, tokens, kWidth});
  const auto heads = [&] { return g.reshape(dense(x, kWidth), {0, 0, 2, -1}); };
  const ValueId attended = g.add(op::Attention{0.125F, true}, {heads(), heads(), heads(), g.input({2, 1, 1, tokens})});
  const ValueId mixed = add_and_normalize(dense(g.reshape(attended, {0, 0, -1}), kWidth), x);
  g.output(add_and_normalize(dense(g.unary(op::UnaryKind::kGelu, dense(mixed, 4 * kWidth)), kWidth), mixed));
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
