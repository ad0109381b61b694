// Graphs that a device back end fuses, reads through views, or shares with the host.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "core/graph/ops/image.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"
#include "core/graph/ops/search.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using op::BinaryKind;
using op::UnaryKind;

TEST_CASE("a residual block with a projected shortcut") {
  const unsigned seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  TestGraph g(seed);
  const int64_t stride = g.pick(1, 2);
  const int64_t outputs = g.pick({24, 30, 136});
  const ValueId x = g.input({g.pick(1, 2), g.pick(3, 15), g.pick(3, 15), g.pick({8, 20, 200})});
  const ValueId branch = g.conv(g.relu(g.conv(x, g.pick({16, 72}), 1, stride)), outputs, 1);
  const ValueId sum = g.relu(g.binary(BinaryKind::kAdd, branch, g.conv(x, outputs, 1, stride)));
  g.output(seed % 2 == 0 ? sum : g.conv(sum, 8, 1));
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("an inverted residual block") {
  const unsigned seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  TestGraph g(seed);
  const int64_t wide = g.pick({24, 52, 96});
  const ValueId x = g.input({g.pick(1, 2), g.pick(1, 20), g.pick(1, 20), g.pick({6, 16, 24})});
  const ValueId expanded = g.add(g.any_activation(), {g.conv(x, wide, 1)});
  g.output(g.conv(g.add(g.any_activation(), {g.conv(expanded, wide, g.pick({3, 5}), g.pick(1, 2), wide)}), 16, 1));
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("a first layer, depthwise layers and pooling over a large image") {
  const int64_t kernel = GENERATE(3, 5);
  TestGraph g;
  const ValueId image = g.to_channels_last(g.input({1, 3, 390, 402}), 4);
  const ValueId x = g.relu(g.conv(image, 40, 3, 2));
  g.output(g.conv(x, 40, kernel, 1, 40));
  g.output(g.add(op::Reduce{op::ReduceKind::kMean}, {x, g.ints({1, 2})}));
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("a chain of elementwise operators longer than one kernel holds") {
  TestGraph g;
  ValueId x = g.input({3, 5, 8});
  for (int i = 0; i < 11; ++i) {
    const ValueId other = g.input(i % 3 == 0 ? Shape{5, 1} : Shape{3, 1, 8});
    x = i % 2 == 0 ? g.binary(BinaryKind::kSub, other, x)
                   : g.unary(UnaryKind::kTanh, g.binary(BinaryKind::kMax, x, other));
  }
  g.output(x);
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("masks made from integers") {
  TestGraph g;
  const std::vector<int64_t> numbers = {3, 0, -2, int64_t{1} << 40, 7, 0};
  const ValueId ids = g.input(Tensor::from<int64_t>({2, 3}, numbers));
  const ValueId is_zero = g.binary(BinaryKind::kEqual, ids, g.scalar(0, DType::kInt64));
  const ValueId next = g.binary(BinaryKind::kAdd, ids, g.scalar(1, DType::kInt64));
  const ValueId x = g.input({4, 2, 3});
  g.output(g.add(op::Where{}, {g.unary(UnaryKind::kNot, is_zero), x, g.scalar(-9, DType::kFloat32)}));
  g.output(g.add(op::Where{}, {is_zero, ids, next}));
  g.output(g.binary(BinaryKind::kMul, g.cast(is_zero, DType::kFloat32), x));
  g.output(g.cast(g.binary(BinaryKind::kMul, x, g.scalar(100, DType::kFloat32)), DType::kInt32));
  g.output(g.binary(BinaryKind::kLess, x, g.weights({3})));
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("reductions over scattered axes, and adaptive pooling") {
  TestGraph g;
  const ValueId x = g.input({3, 7, 9, 4});
  g.output(g.add(op::Reduce{op::ReduceKind::kMean, false}, {x, g.ints({0, 2})}));
  g.output(g.add(op::Reduce{op::ReduceKind::kMin}, {g.input({9000, 3}), g.ints({0})}));
  g.output(g.add(op::Reduce{op::ReduceKind::kMax}, {g.input({70001})}));
  g.output(g.add(op::AdaptivePool{op::PoolKind::kAverage, {3, 4}}, {x}));
  g.output(g.add(op::AdaptivePool{op::PoolKind::kMax, {1, 1}}, {x}));
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("rare operators between common ones") {
  TestGraph g;
  const ValueId x = g.input({6, 16});
  const ValueId positions = g.add(op::ArgExtreme{}, {x});
  const ValueId rows = g.add(op::Gather{0}, {g.weights({16, 8}), positions});
  const ValueId product = g.add(op::MatMul{}, {x, g.weights({16, 8}, 0.2F)});
  const ValueId turned = g.unary(UnaryKind::kAsinh, g.transpose(product, {1, 0}));
  g.output(g.add(op::MatMul{}, {g.reshape(rows, {6, 8}), turned}));
  g.output(g.add(op::NonZero{}, {g.relu(x)}));
  g.output(product);
  g.output(product);
  g.output(x);
  g.output(g.weights({2}));
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("attention over many heads and long sequences") {
  const int64_t depth = GENERATE(15, 64, 136);
  TestGraph g;
  const Shape queries = {3, 70, 40, depth};
  const Shape keys = {3, 45, 40, depth};
  g.output(g.add(op::Attention{0.2F, true}, {g.input(queries), g.input(keys), g.input(keys), g.input({3, 1, 1, 45})}));
  check_against_reference(g, Fallback::kAllowed);
}

}  // namespace
}  // namespace oarlock::test
