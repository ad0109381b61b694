#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "core/backends/reference/reference.h"
#include "core/graph/ops/control.h"
#include "core/graph/ops/indexing.h"
#include "core/graph/ops/lists.h"
#include "core/graph/ops/movement.h"
#include "core/passes/optimize.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using op::BinaryKind;

// A loop whose body is built from its iteration and its other inputs, and gives the next carried values.
class TestLoop : private GraphStorage, public Builder {
 public:
  TestLoop(TestGraph& outer, int64_t trips)
      : Builder(stored_graph, reference::evaluate),
        iteration(add_input({}, {DType::kInt64, Shape{}})),
        outer_(outer),
        inputs_{outer.input(Tensor::scalar(trips)), kNoValue} {
    add_output({}, add_input({}, {DType::kBool, Shape{}}));
  }

  // The carried values have to come first.
  ValueId pass(ValueId outer) {
    inputs_.push_back(outer);
    return add_input({}, outer_.type(outer));
  }

  std::vector<ValueId> finish(const std::vector<ValueId>& next) {
    for (const ValueId value : next) add_output({}, value);
    return outer_.add(op::Loop{next.size()}, inputs_, next.size(), {graph()});
  }

  const ValueId iteration;

 private:
  TestGraph& outer_;
  std::vector<ValueId> inputs_;
};

std::string optimized_body(const TestGraph& g) {
  Graph graph = g.graph();
  optimize(graph, reference::evaluate);
  std::string names;
  for (const Node& node : graph.nodes.back().subgraphs[0].nodes)
    names += (names.empty() ? "" : " ") + std::string(node.op.name());
  return names;
}

TEST_CASE("what a loop would compute alike each time is computed before it") {
  TestGraph g;
  TestLoop loop(g, GENERATE(0, 1, 4));
  const ValueId state = loop.pass(g.input({3, 8}));
  const ValueId x = loop.pass(g.input({3, 5}));
  const ValueId product = loop.add(op::MatMul{}, {x, loop.constant(g.random({5, 8}))});
  const ValueId next = loop.unary(op::UnaryKind::kTanh, loop.binary(BinaryKind::kAdd, state, product));
  SECTION("from a captured value") {
    g.output(loop.finish({next})[0]);
    CHECK(optimized_body(g) == "Binary Unary");
  }
  SECTION("from a carried value that never changes") {
    g.output(loop.finish({next, x})[0]);
    CHECK(optimized_body(g) == "Binary Unary");
  }
  SECTION("but not from one that does") {
    g.output(loop.finish({next, loop.unary(op::UnaryKind::kNeg, x)})[0]);
    CHECK(optimized_body(g).starts_with("MatMul"));
  }
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("a loop that never runs computes nothing") {
  TestGraph g;
  TestLoop loop(g, 0);
  const ValueId state = loop.pass(g.input({4}));
  const ValueId first_row = loop.add(op::Gather{}, {loop.pass(g.free_input({0, 4})), loop.scalar(0, DType::kInt64)});
  g.output(loop.finish({loop.binary(BinaryKind::kAdd, state, first_row)})[0]);
  CHECK(optimized_body(g) == "Binary");
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("arithmetic on shapes stays in a loop's body, whose plan it sizes") {
  TestGraph g;
  TestLoop loop(g, 2);
  const ValueId state = loop.pass(g.free_input({2, 6}));
  const ValueId shape = loop.add(op::ShapeOf{}, {loop.pass(g.free_input({2, 6}))});
  g.output(loop.finish({loop.add(op::Reshape{}, {state, shape})})[0]);
  CHECK(optimized_body(g) == "ShapeOf Reshape");
}

TEST_CASE("a loop that fills a tensor and a list leaves their earlier values as they were") {
  TestGraph g;
  const ValueId zeros = g.input(Tensor::zeros(DType::kFloat32, {3}));
  const ValueId first = g.unary(op::UnaryKind::kNeg, zeros);
  TestLoop loop(g, 3);
  const ValueId table = loop.pass(first);
  const ValueId copies = loop.pass(g.constant(Tensor::list(DType::kFloat32, {})));
  const ValueId one = loop.constant(Tensor::from<float>({1}, std::array{1.0F}));
  const ValueId filled = loop.add(op::ScatterElements{}, {table, loop.reshape(loop.iteration, {1}), one});
  const std::vector<ValueId> last = loop.finish({filled, loop.add(op::ListInsert{}, {copies, filled})});
  for (const ValueId value : {first, last[0], g.add(op::ListConcat{}, {last[1]})}) g.output(value);

  const auto model = g.compile({});
  for (int run = 0; run < 2; ++run) {
    const std::vector<Tensor> outputs = g.run(*model);
    CHECK(std::ranges::equal(outputs[0].values<float>(), std::array{0, 0, 0}));
    CHECK(std::ranges::equal(outputs[1].values<float>(), std::array{1, 1, 1}));
    CHECK(std::ranges::equal(outputs[2].values<float>(), std::array{1, 0, 0, 1, 1, 0, 1, 1, 1}));
  }
}

}  // namespace
}  // namespace oarlock::test
