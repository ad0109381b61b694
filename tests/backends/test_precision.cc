// The CPU's narrow arithmetic on float models. test_quantized.cc has the quantised ones.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <limits>

#include "core/backends/cpu/isa.h"
#include "core/graph/ops/recurrent.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Mode {
  const char* precision;
  double tolerance;
};

Mode any_mode() {
  const Mode mode = GENERATE(Mode{"int16", 1e-3}, Mode{"bf16", 1e-2}, Mode{"int8", 3e-2});
  if (mode.precision == std::string("bf16") && cpu::active_isa() < cpu::Isa::kAvx512Bf16) SKIP("no bfloat16");
  return mode;
}

void check_narrow(const TestGraph& graph, const Mode& mode) {
  CAPTURE(mode.precision);
  CHECK_THAT(check_against_reference(graph, {.precision = mode.precision}, mode.tolerance), ContainsSubstring("cpu "));
}

Tensor filled(const Shape& shape, float value) {
  Tensor tensor(DType::kFloat32, shape);
  std::ranges::fill(tensor.values<float>(), value);
  return tensor;
}

TEST_CASE("narrow dense layers") {
  const Mode mode = any_mode();
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    TestGraph g(seed);
    const int64_t depth = g.pick({129, 130, 131, 256, 770, 3101});
    const int64_t columns = g.pick({32, 33, 64, 88, 200});
    const int64_t rows = seed % 10 == 0 ? 300 : g.pick(1, 19);
    const op::MatMul matmul{false, seed % 3 == 0, g.any_activation()};
    const ValueId x = g.input({rows, depth});
    const Shape shape = matmul.transpose_b ? Shape{columns, depth} : Shape{depth, columns};
    std::vector<ValueId> inputs = {seed % 4 == 0 ? g.relu(x) : x,
                                   g.weights(shape, 1 / std::sqrt(static_cast<float>(depth))), g.weights({columns})};
    if (seed % 2 == 0) inputs.push_back(g.input({seed % 8 == 0 ? 1 : rows, columns}));
    g.output(g.add(matmul, inputs));
    check_narrow(g, mode);
  }
}

TEST_CASE("narrow convolutions") {
  const Mode mode = any_mode();
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    TestGraph g(seed);
    const int64_t kernel = g.pick({1, 2, 3, 5});
    const int64_t channels = kernel == 1 ? g.pick({129, 160}) : g.pick({33, 34, 64, 200});
    const ValueId x = g.input({g.pick(1, 2), g.pick(3, 12), g.pick(3, 12), channels});
    g.output(g.conv(seed % 2 == 0 ? g.relu(x) : x, g.pick({32, 50, 80}), kernel, g.pick(1, 2)));
    check_narrow(g, mode);
  }
}

TEST_CASE("narrow convolutions stream") {
  const Mode mode = any_mode();
  TestGraph g;
  g.output(g.conv(g.relu(g.conv(g.conv(g.input({1, 90, 60, 32}), 130, 1), 40, 1)), 32, 3, 2));
  check_narrow(g, mode);
}

TEST_CASE("narrow recurrent cells") {
  const Mode mode = any_mode();
  for (const op::Cell cell : {op::Cell::kLstm, op::Cell::kGru}) {
    TestGraph g;
    op::Recurrent recurrent;
    recurrent.cell = cell;
    const int64_t width = recurrent.gates() * 70;
    g.output(g.add(recurrent, {g.input({9, 3, width}), g.weights({width, 70}, 0.1F)}));
    check_narrow(g, mode);
  }
}

TEST_CASE("narrow sums do not overflow") {
  const Mode mode = any_mode();
  // A row that is parallel to a column has the largest sum that their lengths allow.
  for (const float size : {1.0F, -1e-25F, 1e25F}) {
    for (const int64_t depth : {128, 768, 5000}) {
      CAPTURE(size, depth);
      TestGraph g;
      g.output(g.add(op::MatMul{}, {g.input(filled({3, depth}, size)), g.constant(filled({depth, 32}, -3))}));
      check_narrow(g, mode);
    }
    for (const int64_t channels : {20, 100, 256, 1000}) {
      CAPTURE(size, channels);
      TestGraph g;
      const op::Conv conv{op::Window::dense({3, 3})};
      g.output(g.add(conv, {g.input(filled({1, 4, 4, channels}, size)), g.constant(filled({32, channels, 3, 3}, 2))}));
      check_narrow(g, mode);
    }
  }
}

TEST_CASE("narrow products keep what is not finite, and rows of zeros") {
  const Mode mode = any_mode();
  TestGraph g;
  const Tensor x = g.random({5, 130});
  x.data<float>()[7] = std::numeric_limits<float>::quiet_NaN();
  x.data<float>()[259] = -std::numeric_limits<float>::infinity();
  std::fill_n(x.data<float>() + 260, 130, 0.0F);
  const Tensor weights = g.random({130, 40});
  weights.data<float>()[3] = std::numeric_limits<float>::infinity();
  g.output(g.add(op::MatMul{}, {g.input(x), g.constant(weights)}));
  check_narrow(g, mode);
}

TEST_CASE("layers stay in fp32 if they are named, or would not gain") {
  TestGraph g;
  const ValueId x = g.input({1, 5, 5, 64});
  g.set_node_name("first");
  const ValueId y = g.conv(x, 64, 1);
  g.set_node_name("second");
  g.output(g.conv(g.conv(g.conv(y, 64, 1), 64, 3, 1, 64), 8, 1));
  CHECK(check_against_reference(g, {.precision = "int16"}, 1e-3) == "cpu int16, cpu int16, cpu, cpu");
  CHECK(check_against_reference(g, {.precision = "int16", .fp32_layers = {"first"}}, 1e-3) ==
        "cpu, cpu int16, cpu, cpu");
  check_against_reference(g, {.precision = "int16", .fp32_layers = {"first", "second"}}, 2e-5);
  CHECK_THROWS_WITH(g.compile({.precision = "int16", .fp32_layers = {"third"}}), ContainsSubstring("third"));
}

TEST_CASE("a precision that the processor lacks is refused") {
  TestGraph g;
  g.output(g.relu(g.input({2})));
  const bool has_bf16 = cpu::active_isa() == cpu::Isa::kAvx512Bf16;
  CHECK_THROWS_WITH(g.compile({.precision = has_bf16 ? "fp16" : "bf16"}),
                    ContainsSubstring(has_bf16 ? "fp32, int16, bf16, int8" : "fp32, int16, int8"));
}

}  // namespace
}  // namespace oarlock::test
