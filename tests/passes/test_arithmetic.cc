#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "core/graph/ops/reduction.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using enum op::BinaryKind;
using op::ReduceKind;
using op::UnaryKind;

TEST_CASE("a softmax is recognised from its steps, if both reductions are along one axis") {
  const bool log = GENERATE(false, true);
  const int64_t sum_axis = GENERATE(-2, 2);
  TestGraph g;
  const ValueId x = g.free_input({2, 5, 19});
  const ValueId shifted = g.binary(kSub, x, g.add(op::Reduce{ReduceKind::kMax}, {x, g.ints({1})}));
  const ValueId powers = g.unary(UnaryKind::kExp, shifted);
  const ValueId sums = g.add(op::Reduce{ReduceKind::kSum}, {powers, g.ints({sum_axis})});
  g.output(log ? g.binary(kSub, shifted, g.unary(UnaryKind::kLog, sums)) : g.binary(kDiv, powers, sums));
  CHECK((g.optimized_ops() == "Softmax") == (sum_axis == -2));
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("common powers become products and roots") {
  const double exponent = GENERATE(1.0, 2.0, 3.0, -1.0, -2.0, 0.5, -0.5, -0.75, 1.7);
  TestGraph g;
  const ValueId x = g.unary(UnaryKind::kExp, g.input({3, 37}));
  g.output(g.binary(kPow, x, g.scalar(exponent, exponent == 3 ? DType::kInt64 : DType::kFloat32)));
  std::vector<StepReport> steps;
  g.run(*g.compile({}), {.profile = &steps});
  const auto is_power = [](const StepReport& step) { return step.op == "Pow"; };
  CHECK(std::ranges::any_of(steps, is_power) == (exponent == 1.7));
  check_against_reference(g, Fallback::kAllowed);
}

}  // namespace
}  // namespace oarlock::test
