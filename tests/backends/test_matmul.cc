#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <limits>

#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

Shape matrices(Shape batch, int64_t rows, int64_t columns, bool is_transposed) {
  batch.push_back(is_transposed ? columns : rows);
  batch.push_back(is_transposed ? rows : columns);
  return batch;
}

TEST_CASE("dense layers") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  TestGraph g(seed);
  const int64_t depth = g.pick({1, 5, 16, 64, 130, 770, 1540});
  const int64_t columns = g.pick({1, 2, 10, 24, 64, 88, 200});
  const op::MatMul matmul{false, g.pick(0, 1) == 0, g.any_activation()};
  const Shape batch = seed % 3 == 0 ? Shape{} : (seed % 3 == 1 ? Shape{2} : Shape{2, 3});
  const int64_t rows = seed % 10 == 0 ? 300 : g.pick(1, 19);
  std::vector<ValueId> inputs = {g.input(matrices(batch, rows, depth, false)),
                                 g.weights(matrices({}, depth, columns, matmul.transpose_b), 0.2F),
                                 g.weights({columns})};
  if (seed % 2 == 0) inputs.push_back(g.input(matrices(batch, rows, columns, false)));
  g.output(g.add(matmul, inputs));
  check_against_reference(g);
}

TEST_CASE("batched products with broadcasting and transposes") {
  const unsigned seed = GENERATE(range(0U, 100U));
  CAPTURE(seed);
  TestGraph g(seed);
  const op::MatMul matmul{g.pick(0, 2) == 0, g.pick(0, 1) == 0, g.any_activation()};
  const int64_t rows = g.pick({1, 1, 2, 9, 33, 70});
  const int64_t depth = g.pick({1, 3, 16, 50});
  const int64_t columns = g.pick({1, 2, 8, 17, 70});
  const auto any_batch = [&] { return Shape{g.pick({1, 2}), g.pick({1, 3})}.slice(static_cast<int>(g.pick(0, 2)), 2); };
  const ValueId a = g.input(matrices(any_batch(), rows, depth, matmul.transpose_a));
  const ValueId b = g.input(matrices(any_batch(), depth, columns, matmul.transpose_b));
  std::vector<ValueId> inputs = {a, b, seed % 2 == 0 ? g.input({columns}) : kNoValue};
  if (seed % 3 == 0) inputs.push_back(g.input(g.shape(g.add(matmul, inputs))));
  g.output(g.add(matmul, inputs));
  check_against_reference(g);
}

TEST_CASE("a product over no depth is zero") {
  TestGraph g;
  g.output(g.add(op::MatMul{}, {g.input({3, 0}), g.input({0, 4})}));
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("attention") {
  const unsigned seed = GENERATE(range(0U, 40U));
  CAPTURE(seed);
  TestGraph g(seed);
  const op::Attention attention{0.3F, seed % 2 == 0};
  const int64_t batch = g.pick(1, 2);
  const int64_t heads = g.pick(1, 3);
  const int64_t queries = g.pick({1, 7, 50, 100});
  const int64_t keys = g.pick({1, 9, 64, 101});
  const int64_t depth = g.pick({5, 32, 64});
  const auto tensor = [&](int64_t rows, int64_t columns) {
    return g.input(attention.heads_inner ? Shape{batch, rows, heads, columns} : Shape{batch, heads, rows, columns});
  };
  std::vector<ValueId> inputs = {tensor(queries, depth), tensor(keys, depth), tensor(keys, seed % 5 == 0 ? 24 : depth)};
  if (seed % 4 != 0) {
    const Tensor mask =
        g.random({g.pick({1, batch}), g.pick({1, heads}), g.pick({1, queries}), seed % 7 == 0 ? 1 : keys});
    const auto width = static_cast<size_t>(mask.shape().back());
    for (size_t i = 0; i < mask.size(); i += 3) {
      if (i % width != 0) mask.data<float>()[i] = -std::numeric_limits<float>::infinity();
    }
    inputs.push_back(g.input(mask));
  }
  g.output(g.add(attention, inputs));
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
