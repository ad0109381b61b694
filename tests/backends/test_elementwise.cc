#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>
#include <limits>

#include "core/graph/ops/image.h"
#include "core/graph/ops/reduction.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using op::BinaryKind;
using op::UnaryKind;

// ARMv7 leaves division and square roots to the reference.
#ifdef __arm__
constexpr Fallback kDivision = Fallback::kAllowed;
#else
constexpr Fallback kDivision = Fallback::kForbidden;
#endif

Shape any_shape(TestGraph& g) {
  Shape shape;
  for (int64_t rank = g.pick(1, 5); rank > 0; --rank)
    shape.push_back(rank == 1 ? g.pick({1, 3, 16, 37, 70}) : g.pick(1, 5));
  return shape;
}

TEST_CASE("unary operators, for small and large arguments") {
  const auto unary = GENERATE(values<op::Unary>({{UnaryKind::kClip, -0.001F, 3},
                                                 {UnaryKind::kLeakyRelu, 0.2F},
                                                 {UnaryKind::kHardSigmoid, 0.2F, 0.5F},
                                                 {UnaryKind::kHardSwish, 1.0F / 6, 0.5F},
                                                 {UnaryKind::kSigmoid},
                                                 {UnaryKind::kSwish, 1.7F},
                                                 {UnaryKind::kTanh},
                                                 {UnaryKind::kGelu},
                                                 {UnaryKind::kGeluTanh},
                                                 {UnaryKind::kAbs},
                                                 {UnaryKind::kNeg},
                                                 {UnaryKind::kSign},
                                                 {UnaryKind::kAtan},
                                                 {UnaryKind::kReciprocal},
                                                 {UnaryKind::kSqrt},
                                                 {UnaryKind::kExp},
                                                 {UnaryKind::kErf},
                                                 {UnaryKind::kFloor},
                                                 {UnaryKind::kCeil},
                                                 {UnaryKind::kRound},
                                                 {UnaryKind::kSoftplus},
                                                 {UnaryKind::kLog},
                                                 {UnaryKind::kSin},
                                                 {UnaryKind::kCos}}));
  CAPTURE(name_of(unary.kind));
  TestGraph g;
  for (const float scale : {0.01F, 0.5F, 4.0F, 10.0F}) g.output(g.add(unary, {g.input(g.random({3, 211}, scale))}));
  if (unary.kind != UnaryKind::kExp) g.output(g.add(unary, {g.input(g.random({50}, 1000))}));
  if (unary.kind == UnaryKind::kSin || unary.kind == UnaryKind::kCos)
    g.output(g.add(unary, {g.input(g.random({50}, 1e6F))}));
  if (unary.kind == UnaryKind::kGelu)
    g.output(g.add(unary, {g.binary(BinaryKind::kMin, g.input(g.random({50}, 1e37F)), g.scalar(1, DType::kFloat32))}));
  if (unary.kind == UnaryKind::kLog) g.output(g.add(unary, {g.unary(UnaryKind::kExp, g.input(g.random({211}, 80)))}));
  check_against_reference(g, kDivision);
}

TEST_CASE("binary operators with any broadcasting") {
  const unsigned seed = GENERATE(range(0U, 210U));
  CAPTURE(seed);
  TestGraph g(seed);
  const Shape whole = any_shape(g);
  const auto any_part = [&] {
    Shape part = whole;
    if (g.pick(0, 2) == 0) return part;
    for (int64_t& dim : part) dim = g.pick({1, dim});
    return part.slice(static_cast<int>(g.pick(0, part.rank())) / 2 * 2, part.rank());
  };
  const auto kind = static_cast<BinaryKind>(seed % 7);
  const ValueId a = g.input(any_part());
  const Tensor b = g.random(any_part());
  if (kind == BinaryKind::kDiv) {
    for (float& value : b.values<float>()) value += std::copysign(0.5F, value);
  }
  // The negations put the operator's tensors in the arena, where it may work in place.
  const ValueId result = g.binary(kind, g.unary(UnaryKind::kNeg, a), seed % 2 == 0 ? g.input(b) : g.constant(b));
  g.output(g.unary(UnaryKind::kNeg, result));
  check_against_reference(g, kDivision);
}

TEST_CASE("reductions over neighbouring axes") {
  const unsigned seed = GENERATE(range(0U, 80U));
  CAPTURE(seed);
  TestGraph g(seed);
  const Shape shape = seed % 10 == 0 ? Shape{2, 40, 31, g.pick({1, 8, 24, 130})} : any_shape(g);
  std::vector<int64_t> axes = {g.pick(0, shape.rank() - 1)};
  while (axes.back() + 1 < shape.rank() && g.pick(0, 1) == 0) axes.push_back(axes.back() + 1);
  const op::Reduce reduce{static_cast<op::ReduceKind>(seed % 4), g.pick(0, 1) == 0};
  // Positive terms, so that a sum is not small by cancellation.
  g.output(g.add(reduce, {g.unary(UnaryKind::kAbs, g.input(shape)), g.ints(axes)}));
  check_against_reference(g);
}

TEST_CASE("softmax along any axis") {
  const unsigned seed = GENERATE(range(0U, 50U));
  CAPTURE(seed);
  TestGraph g(seed);
  const Shape shape = any_shape(g);
  const ValueId x = g.input(g.random(shape, seed % 5 == 0 ? 100 : 3));
  g.output(g.add(op::Softmax{g.pick(0, shape.rank() - 1)}, {x}));
  g.output(g.add(op::Softmax{-1, true}, {x}));
  check_against_reference(g);
}

TEST_CASE("softmax of many short rows") {
  const int64_t classes = GENERATE(1, 2, 3, 5, 15);
  TestGraph g;
  g.output(g.add(op::Softmax{}, {g.binary(BinaryKind::kMul, g.input({150, classes}), g.weights({classes}, 9))}));
  check_against_reference(g);
}

TEST_CASE("layer normalisation") {
  const int64_t length = GENERATE(3, 16, 37, 384, 770);
  CAPTURE(length);
  TestGraph g;
  const ValueId x = g.binary(BinaryKind::kAdd, g.input({2, 5, length}), g.scalar(3, DType::kFloat32));
  g.output(g.add(op::LayerNorm{}, {x, g.weights({length}), g.weights({length})}));
  g.output(g.add(op::LayerNorm{0.1F}, {x}));
  check_against_reference(g);
}

TEST_CASE("no kernel turns NaN into a number") {
  TestGraph g;
  const Tensor image = g.random({1, 6, 6, 20});
  image.data<float>()[14 * 20 + 17] = std::numeric_limits<float>::quiet_NaN();
  const ValueId x = g.input(image);
  for (int kind = 1; kind <= static_cast<int>(UnaryKind::kLastActivation); ++kind) {
    g.output(g.unary(static_cast<UnaryKind>(kind), x, 0.25F, 0.5F));
  }
  for (const UnaryKind kind : {UnaryKind::kSign, UnaryKind::kAtan}) g.output(g.unary(kind, x));
  g.output(g.relu(g.conv(x, 20, 1)));
  g.output(g.unary(UnaryKind::kLeakyRelu, g.conv(x, 20, 1), 0.1F));
  g.output(g.unary(UnaryKind::kClip, g.conv(x, 20, 3, 1, 20), 0, 6));
  g.output(g.add(op::Pool{op::PoolKind::kMax, op::Window::dense({2, 2})}, {x}));
  g.output(g.add(op::Softmax{}, {x}));
  for (const BinaryKind kind : {BinaryKind::kMax, BinaryKind::kMin}) {
    g.output(g.binary(kind, x, g.weights({20})));
    g.output(g.binary(kind, g.weights({20}), x));
  }
  for (const int64_t axis : {2, 3}) g.output(g.add(op::Reduce{op::ReduceKind::kMax}, {x, g.ints({axis})}));
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
