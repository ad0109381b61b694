// Each case checks both what the passes leave and that the results are still the reference's.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "core/graph/ops/image.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using enum op::BinaryKind;
using op::UnaryKind;

void expect(TestGraph& g, ValueId output, const std::string& ops) {
  g.output(output);
  CHECK(g.optimized_ops() == ops);
  check_against_reference(g, Fallback::kAllowed);
}

// As an importer of a channels-first format writes it.
ValueId planar_conv(TestGraph& g, ValueId x, int64_t channels, int64_t kernel = 1) {
  return g.to_channels_first(g.conv(g.to_channels_last(x, 4), channels, kernel), 4);
}

ValueId batch_norm(TestGraph& g, ValueId x, int64_t axis, int64_t channels) {
  const ValueId variance = g.unary(UnaryKind::kAbs, g.weights({channels}));
  return g.batch_norm(x, axis, g.weights({channels}), g.weights({channels}), g.weights({channels}), variance, 0.1);
}

ValueId number(TestGraph& g, double value) { return g.scalar(value, DType::kFloat32); }

TEST_CASE("a residual block is two convolutions between the outer transposes") {
  TestGraph g;
  const ValueId x = g.relu(batch_norm(g, planar_conv(g, g.input({2, 3, 6, 5}), 8, 3), 1, 8));
  const ValueId y = batch_norm(g, planar_conv(g, x, 8, 3), 1, 8);
  expect(g, g.relu(g.binary(kAdd, y, x)), "Transpose Conv Conv Transpose");
}

TEST_CASE("scales and shifts fold into every kind of product") {
  TestGraph g;
  const bool transposed = GENERATE(false, true);
  const ValueId up =
      g.add(op::ConvTranspose{op::Window::dense({2, 2}), 2}, {g.input({1, 3, 3, 4}), g.weights({4, 3, 2, 2})});
  ValueId x = g.binary(kSub, g.binary(kDiv, batch_norm(g, up, -1, 6), number(g, 3)), g.weights({1, 1, 6}));
  x = g.add(op::MatMul{false, transposed}, {x, g.weights(transposed ? Shape{5, 6} : Shape{6, 5})});
  expect(g, g.binary(kMul, g.weights({5}), g.binary(kSub, x, g.weights({5}))), "ConvTranspose MatMul");
}

TEST_CASE("what is not a per-channel constant, or has another reader, stays apart") {
  TestGraph g;
  const ValueId x = g.input({1, 4, 4, 4});
  SECTION("a constant along another axis") {
    expect(g, g.binary(kMul, g.conv(x, 4, 1), g.weights({4, 1})), "Conv Binary");
  }
  SECTION("a constant divided by the product") {
    const ValueId positive = g.add(op::Conv{op::Window::dense({1, 1})},
                                   {x, g.weights({4, 4, 1, 1}, 0.1F), g.unary(UnaryKind::kExp, g.weights({4}, 0.1F))});
    expect(g, g.binary(kDiv, g.weights({4}), positive), "Conv Binary");
  }
  SECTION("a scale after the activation") {
    expect(g, g.binary(kMul, g.relu(g.conv(x, 4, 1)), number(g, -2)), "Conv Binary");
  }
  SECTION("a result that is also an output") {
    const ValueId y = g.conv(x, 4, 1);
    g.output(y);
    expect(g, g.relu(y), "Conv Unary");
  }
}

TEST_CASE("activations are rebuilt from their pieces") {
  TestGraph g;
  const ValueId x = g.conv(g.input(g.random({1, 5, 5, 4}, 5)), 4, 1);
  const auto ramp = [&](float top) { return g.unary(UnaryKind::kClip, g.binary(kAdd, x, number(g, 3)), 0, top); };
  SECTION("hard-swish, divided last") { expect(g, g.binary(kDiv, g.binary(kMul, x, ramp(6)), number(g, 6)), "Conv"); }
  SECTION("hard-swish, scaled first") {
    expect(g, g.binary(kMul, g.binary(kMul, ramp(6), number(g, 1.0 / 6)), x), "Conv");
  }
  SECTION("a PRelu of one slope") { expect(g, g.binary(kPRelu, x, g.weights({1, 1})), "Conv"); }
  SECTION("swish") { expect(g, g.binary(kMul, g.unary(UnaryKind::kSigmoid, x), x), "Conv"); }
  SECTION("a near miss") {
    expect(g, g.binary(kDiv, g.binary(kMul, x, ramp(5)), number(g, 6)), "Conv Binary Unary Binary Binary");
  }
}

TEST_CASE("transposes sink through reshapes between images and sequences of patches") {
  TestGraph g;
  SECTION("to patches") {
    const ValueId image = g.to_channels_first(g.input({2, 4, 5, 6}), 4);
    expect(g, g.transpose(g.reshape(image, {0, 0, -1}), {0, 2, 1}), "Reshape");
  }
  SECTION("to an image") {
    const ValueId patches = g.transpose(g.input({2, 20, 6}), {0, 2, 1});
    expect(g, g.to_channels_last(g.reshape(patches, {2, -1, 4, 5}), 4), "Reshape");
  }
  SECTION("but not one that moves the channels") {
    const ValueId image = g.to_channels_first(g.input({2, 4, 5, 6}), 4);
    expect(g, g.transpose(g.reshape(image, {4, 6, 10}), {0, 2, 1}), "Transpose Reshape Transpose");
  }
}

TEST_CASE("a slice that keeps everything is dropped") {
  TestGraph g;
  const auto slice = [&](ValueId x, int64_t start, int64_t end, int64_t step) {
    return g.relu(g.add(op::Slice{}, {x, g.ints({start}), g.ints({end}), g.ints({1}), g.ints({step})}));
  };
  SECTION("of a known axis") { expect(g, slice(g.input({2, 5}), 0, 5, 1), "Unary"); }
  SECTION("of a free axis") { expect(g, slice(g.free_input({2, 5}), 0, INT64_MAX, 1), "Unary"); }
  SECTION("but not if it may be longer") { expect(g, slice(g.free_input({2, 5}), 0, 5, 1), "Slice Unary"); }
  SECTION("nor backwards") { expect(g, slice(g.input({2, 5}), -1, INT64_MIN, -1), "Slice Unary"); }
}

TEST_CASE("transposes sink through operators that name axes") {
  TestGraph g;
  const ValueId x = planar_conv(g, g.input({2, 3, 6, 5}), 8);
  const std::vector<ValueId> halves = g.add(op::Split{1}, {x}, 2);
  ValueId y = g.add(op::Concat{-3}, {halves[1], g.add(op::Softmax{1}, {halves[0]})});
  y = g.add(op::Slice{}, {y, g.ints({1, 1}), g.ints({7, 4}), g.ints({1, -1})});
  y = g.add(op::Pad{op::PadMode::kEdge}, {y, g.ints({0, 1, 2, 0, 0, 0, 1, 3})});
  y = g.add(op::Resize{{2, 3}}, {y, g.ints({4, 9})});
  y = g.add(op::Gather{1}, {y, g.ints({5, 0, 2})});
  SECTION("to another convolution") {
    expect(g, planar_conv(g, y, 4), "Transpose Conv Split Softmax Concat Slice Pad Resize Gather Conv Transpose");
  }
  SECTION("to a global mean") {
    expect(g, g.add(op::Reduce{op::ReduceKind::kMean, false}, {y, g.ints({2, 3})}),
           "Transpose Conv Split Softmax Concat Slice Pad Resize Gather Reduce");
  }
}

TEST_CASE("zero padding joins the convolution, and other padding does not") {
  TestGraph g;
  const double fill = GENERATE(0.0, 1.0);
  const ValueId padded = g.add(op::Pad{}, {g.input({1, 5, 5, 3}), g.ints({0, 0, 2, 0, 0, 1, 1, 0}), number(g, fill)});
  expect(g, g.conv(padded, 4, 3, 2), fill == 0 ? "Conv" : "Pad Conv");
}

TEST_CASE("a gate with a shortcut leaves one pass over the image") {
  TestGraph g;
  const ValueId x = g.conv(g.input({2, 6, 6, 4}), 8, 1);
  const ValueId mean = g.add(op::Reduce{op::ReduceKind::kMean}, {x, g.ints({1, 2})});
  const ValueId gate = g.unary(UnaryKind::kSigmoid, g.conv(mean, 8, 1));
  expect(g, g.binary(kAdd, x, g.binary(kMul, x, gate)), "Conv Reduce Conv Conv Binary Binary");
}

TEST_CASE("a channel shuffle stays channels-last") {
  TestGraph g;
  ValueId x = g.reshape(planar_conv(g, g.input({2, 3, 4, 5}), 12), {-1, 3, 4, 4, 5});
  x = g.reshape(g.transpose(x, {0, 2, 1, 3, 4}), {-1, 12, 4, 5});
  expect(g, planar_conv(g, x, 4), "Transpose Conv Reshape Transpose Reshape Conv Transpose");
}

TEST_CASE("operators that change nothing, and dead ones, are removed") {
  TestGraph g;
  const ValueId x = g.input({3, 4});
  g.unary(UnaryKind::kExp, x);
  expect(g, g.relu(g.reshape(g.binary(kAdd, g.binary(kMul, x, number(g, 1)), number(g, 0)), {3, -1})), "Unary");
}

}  // namespace
}  // namespace oarlock::test
