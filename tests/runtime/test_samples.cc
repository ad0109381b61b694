#include <catch2/catch_test_macros.hpp>

#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using enum op::BinaryKind;

TEST_CASE("a large batch runs in parts, unless its samples meet") {
  TestGraph g;
  const ValueId input = g.free_input({5, 64, 64, 4});
  const ValueId x = g.relu(g.add(op::Conv{op::Window::dense({1, 1})}, {input, g.weights({48, 4, 1, 1})}));
  const ValueId means = g.add(op::Reduce{op::ReduceKind::kMean, false}, {x, g.ints({1, 2})});
  const ValueId samples = g.add(op::Gather{}, {g.add(op::ShapeOf{}, {x}), g.ints({0})});
  bool is_split = false;
  SECTION("apart") {
    is_split = true;
    g.output(g.add(op::Reshape{}, {means, g.add(op::Concat{}, {samples, g.ints({4, -1})})}));
    g.output(g.add(op::Softmax{}, {means}));
  }
  SECTION("softmax over the batch") { g.output(g.add(op::Softmax{0}, {means})); }
  SECTION("the batch's mean") {
    g.output(g.binary(kSub, means, g.add(op::Reduce{op::ReduceKind::kMean}, {means, g.ints({0})})));
  }
  SECTION("the batch reversed") {
    g.output(g.add(op::Slice{}, {means, g.ints({-1}), g.ints({INT64_MIN}), g.ints({0}), g.ints({-1})}));
  }
  SECTION("scaled by the batch's size") { g.output(g.binary(kMul, means, g.cast(samples, DType::kFloat32))); }
  SECTION("each sample against every other") { g.output(g.add(op::MatMul{false, true}, {means, means})); }

  std::vector<StepReport> steps;
  g.run(*g.compile({.threads = 1}), {.profile = &steps});
  CHECK((steps[0].shapes.find("[5, 64, 64, 4]") == std::string::npos) == is_split);
  check_against_reference(g, Fallback::kAllowed);
}

}  // namespace
}  // namespace oarlock::test
