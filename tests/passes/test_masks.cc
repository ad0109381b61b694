#include <catch2/catch_test_macros.hpp>

#include "core/graph/ops/movement.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

TEST_CASE("an attention mask is not expanded") {
  TestGraph g;
  const ValueId x = g.free_input({2, 3, 5, 8});
  const ValueId zero = g.scalar(0, DType::kFloat32);
  const auto attend = [&](ValueId keeps) {
    const ValueId batch = g.add(op::Gather{}, {g.add(op::ShapeOf{}, {x}), g.ints({0})});
    const ValueId expanded = g.add(op::Expand{}, {keeps, g.add(op::Concat{}, {batch, g.ints({1, 5, 5})})});
    const ValueId mask = g.add(op::Where{}, {expanded, zero, g.scalar(-30, DType::kFloat32)});
    g.output(g.add(op::Attention{}, {x, x, x, mask}));
  };
  SECTION("one that varies") {
    attend(g.binary(op::BinaryKind::kLess, zero, g.input({2, 1, 1, 5})));
    CHECK(g.optimized_ops() == "Binary Where Attention");
  }
  SECTION("one that hides nothing is dropped") {
    attend(g.constant(Tensor::scalar(true)));
    CHECK(g.optimized_ops() == "Attention");
  }
  check_against_reference(g, Fallback::kAllowed);
}

}  // namespace
}  // namespace oarlock::test
