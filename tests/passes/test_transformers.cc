// Layer normalisation, GELU and attention are recognised in the ways that exporters spell them, and near misses are
// not. The reference back end runs the pieces as they are, so it checks the rewrite too.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <limits>

#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using enum op::BinaryKind;
using enum op::UnaryKind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Pieces : public TestGraph {
 public:
  ValueId number(double value) { return scalar(value, DType::kFloat32); }
  ValueId times(ValueId x, double factor) { return binary(kMul, x, number(factor)); }
  ValueId plus(ValueId x, double term) { return binary(kAdd, number(term), x); }
  ValueId mean(ValueId x, int64_t axis) { return add(op::Reduce{op::ReduceKind::kMean, true}, {x, ints({axis})}); }
  ValueId product(ValueId a, ValueId b) { return add(op::MatMul{}, {a, b}); }
  ValueId softmax(ValueId x, int64_t axis = -1) { return add(op::Softmax{axis}, {x}); }

  ValueId deviation(ValueId square, int64_t axis) { return unary(kSqrt, plus(mean(square, axis), 0.01)); }
  ValueId normalized(ValueId x, int64_t axis, int64_t variance_axis) {
    const ValueId centred = binary(kSub, x, mean(x, axis));
    return binary(kDiv, centred, deviation(binary(kPow, centred, number(2)), variance_axis));
  }

  // Which keys each of 5 queries may see, of 7. The first sees none.
  ValueId visible() {
    const Tensor mask(DType::kBool, {2, 1, 5, 7});
    for (size_t i = 0; i < mask.size(); ++i) mask.data<bool>()[i] = i >= 7 && i % 3 != 0;
    return input(mask);
  }

  // Checks the result, and returns the operators that compute it.
  std::string finish(ValueId result) {
    output(result);
    check_against_reference(*this, Fallback::kAllowed);
    return optimized_ops();
  }
};

bool has(const std::string& ops, std::string_view name) { return ops.find(name) != std::string::npos; }

TEST_CASE("layer normalisation is recognised") {
  Pieces g;
  const ValueId x = g.free_input({2, 5, 24});
  SECTION("with a scale and a bias") {
    const ValueId scaled = g.binary(kMul, g.weights({1, 1, 24}), g.normalized(x, -1, 2));
    CHECK(g.finish(g.binary(kAdd, scaled, g.weights({24}))) == "LayerNorm");
  }
  SECTION("with products in place of the power and the quotient") {
    const ValueId centred = g.binary(kSub, x, g.mean(x, -1));
    const ValueId inverse = g.unary(kReciprocal, g.deviation(g.binary(kMul, centred, centred), -1));
    CHECK(g.finish(g.binary(kMul, inverse, g.binary(kSub, x, g.mean(x, -1)))) == "LayerNorm");
  }
  SECTION("along channels") { CHECK(g.finish(g.normalized(x, 1, 1)) == "Transpose LayerNorm Transpose"); }
  SECTION("but a factor after the bias stays apart") {
    const ValueId shifted = g.binary(kAdd, g.normalized(x, -1, -1), g.weights({24}));
    CHECK(g.finish(g.binary(kMul, shifted, g.weights({24}))) != "LayerNorm");
  }
  SECTION("but a factor along another axis stays apart") {
    CHECK(g.finish(g.binary(kMul, g.normalized(x, -1, -1), g.weights({5, 1}))) != "LayerNorm");
  }
  SECTION("but not with two different axes") { CHECK(!has(g.finish(g.normalized(x, -1, 1)), "LayerNorm")); }
}

TEST_CASE("GELU is recognised in any grouping, with the right constants alone") {
  const int curve = GENERATE(range(0, 3));
  const int grouping = GENERATE(range(0, 4));
  const double error = GENERATE(1.0, 1.01);
  CAPTURE(curve, grouping, error);
  Pieces g;
  const ValueId x = g.input(g.random({3, 40}, 4));
  ValueId s = g.unary(kErf, g.binary(kDiv, x, g.number(1.41421356 * error)));
  if (curve == 1) {
    const ValueId cube = g.times(g.binary(kPow, x, g.number(3)), 0.044715 * error);
    s = g.unary(kTanh, g.times(g.binary(kAdd, x, cube), 0.79788456));
  } else if (curve == 2) {
    const ValueId bend = g.plus(g.binary(kMul, g.times(x, 0.044715), x), error);
    s = g.unary(kTanh, g.binary(kMul, g.times(x, 0.79788456), bend));
  }
  const ValueId results[] = {
      g.times(g.binary(kMul, x, g.plus(s, 1)), 0.5),
      g.binary(kMul, g.times(x, 0.5), g.plus(s, 1)),
      g.binary(kMul, x, g.times(g.plus(s, 1), 0.5)),
      g.binary(kMul, g.plus(g.times(s, 0.5), 0.5), x),
  };
  CHECK(has(g.finish(results[grouping]), " ") == (error != 1));
}

TEST_CASE("attention is recognised") {
  Pieces g;
  const int64_t key_heads = GENERATE(3, 1);
  const ValueId q = g.transpose(g.free_input({2, 5, 3, 8}), {0, 2, 1, 3});
  const ValueId keys = g.free_input({2, 7, key_heads, 8});
  const ValueId k = g.transpose(keys, {0, 2, 3, 1});
  const ValueId v = g.transpose(g.free_input({2, 7, key_heads, 6}), {0, 2, 1, 3});
  const auto mix = [&](ValueId weights) { return g.finish(g.transpose(g.product(weights, v), {0, 2, 1, 3})); };

  SECTION("scaled after the product, with an added mask") {
    const ValueId scores = g.binary(kDiv, g.product(q, k), g.number(3));
    CHECK(mix(g.softmax(g.binary(kAdd, g.input({2, 1, 1, 7}), scores), 3)) == "Attention");
  }
  SECTION("scaled before the product") {
    CHECK(mix(g.softmax(g.product(g.times(q, 0.5), g.times(k, 3)))) == "Attention");
  }
  SECTION("with a chosen mask, an added one and a late scale") {
    const ValueId chosen = g.add(op::Where{}, {g.visible(), g.product(q, k), g.number(-1e30)});
    const std::string ops = mix(g.softmax(g.times(g.binary(kAdd, chosen, g.input({5, 7})), 0.5)));
    CHECK((ops.ends_with("Attention") && !has(ops, "MatMul")));
  }
  SECTION("with PyTorch's guard for rows that are wholly masked") {
    const ValueId mask = g.add(op::Where{}, {g.visible(), g.number(0), g.number(-kInfinity)});
    const ValueId weights = g.softmax(g.binary(kAdd, g.product(q, k), mask));
    CHECK(mix(g.add(op::Where{}, {g.unary(kIsNan, weights), g.number(0), weights})) == "Where Attention");
  }
  SECTION("with the keys swapped by way of three axes") {
    const ValueId by_head = g.transpose(keys, {0, 2, 1, 3});
    const ValueId shape = g.add(op::ShapeOf{}, {by_head});
    const auto axes = [&](int64_t first, int64_t last) {
      return g.add(op::Slice{}, {shape, g.ints({first}), g.ints({last})});
    };
    const ValueId merged = g.add(op::Reshape{}, {by_head, g.add(op::Concat{}, {g.ints({-1}), axes(2, 4)})});
    const ValueId restored = g.add(op::Concat{}, {axes(0, 2), axes(3, 4), axes(2, 3)});
    CHECK(mix(g.softmax(g.product(q, g.add(op::Reshape{}, {g.transpose(merged, {0, 2, 1}), restored})))) ==
          "Attention");
  }
  SECTION("with a reshape that states sizes after that swap") {
    const ValueId by_head = g.transpose(g.input({2, 7, key_heads, 8}), {0, 2, 1, 3});
    const ValueId swapped = g.transpose(g.reshape(by_head, {-1, 7, 8}), {0, 2, 1});
    const ValueId stated = g.reshape(g.reshape(swapped, {2, key_heads, 8, 7}), {0, 0, 8, 7});
    CHECK(mix(g.softmax(g.product(q, stated))) == "Attention");
  }
  SECTION("but not with a mild fill") {
    CHECK(!has(mix(g.softmax(g.add(op::Where{}, {g.visible(), g.product(q, k), g.number(-5)}))), "Attention"));
  }
  SECTION("but not along the queries") { CHECK(!has(mix(g.softmax(g.product(q, k), 2)), "Attention")); }
  SECTION("but not if the weights are an output") {
    const ValueId weights = g.softmax(g.product(q, k));
    g.output(weights);
    CHECK(!has(mix(weights), "Attention"));
  }
}

TEST_CASE("attention is recognised with the heads outside, or merged into the batch") {
  Pieces g;
  const Shape shape = GENERATE(Shape{2, 3, 5, 8}, Shape{6, 5, 8});
  const ValueId scores = g.add(op::MatMul{.transpose_b = true}, {g.input(shape), g.input(shape)});
  const std::string ops = g.finish(g.product(g.softmax(g.binary(kAdd, scores, g.input({5, 5}))), g.input(shape)));
  CHECK((has(ops, "Attention") && !has(ops, "Transpose")));
}

}  // namespace
}  // namespace oarlock::test
