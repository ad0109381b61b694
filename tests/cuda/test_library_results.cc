// Whole models on the fake module: lowering, the executor and our descriptors, against the reference back end.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/cuda/fake_libraries.h"
#include "tests/cuda/fake_module.h"
#include "tests/support/library_layers.h"

namespace oarlock::cuda {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::TestGraph;

std::string precision_of(unsigned seed) { return seed % 3 == 0 ? "fp32" : seed % 3 == 1 ? "tf32" : "fp16"; }

// The fake module has no other way to multiply, so only a step on the CPU could pass without the libraries.
void check(const TestGraph& g, const std::string& precision) {
  CAPTURE(precision);
  fake::install_module();
  const fake::World& world = fake::new_world();
  test::check_against_reference(g, {.device = "cuda", .precision = precision}, precision == "fp32" ? 2e-6 : 5e-3);
  CHECK(world.heuristics > 0);
  CHECK(world.objects == 0);
  CHECK(fake::allocations() == 0);
}

TEST_CASE("products in cuBLASLt match the reference") {
  const unsigned seed = GENERATE(range(0U, 150U));
  CAPTURE(seed);
  TestGraph g(seed);
  add_any_product(g);
  check(g, precision_of(seed));
  CHECK(fake::world().used_tensor_cores == (precision_of(seed) == "tf32"));
}

TEST_CASE("convolutions in the libraries match the reference") {
  const unsigned seed = GENERATE(range(0U, 180U));
  CAPTURE(seed);
  TestGraph g(seed);
  add_any_convolution(g, 1 + static_cast<int>(seed / 3 % 3), seed / 9 % 2 == 1);
  check(g, precision_of(seed));
  if (precision_of(seed) != "fp16") CHECK(fake::world().used_tensor_cores == (precision_of(seed) == "tf32"));
}

TEST_CASE("recurrent layers in cuBLASLt match the reference, and stay in float32") {
  const unsigned seed = GENERATE(range(0U, 90U));
  CAPTURE(seed);
  TestGraph g(seed);
  add_usual_recurrent(g, 1 + seed % 4, 1 + seed % 5, g.pick({1, 3, 6, 20}));
  check(g, precision_of(seed));
  CHECK(!fake::world().used_tensor_cores);
}

TEST_CASE("one constant can be stored in several ways, and layers of one shape keep their own biases") {
  TestGraph g;
  const ValueId weights = g.weights({8, 8}, 0.5F);
  ValueId x = g.input({5, 8});
  for (const bool transposed : {false, true, false})
    x = g.add(op::MatMul{false, transposed}, {x, weights, g.weights({8})});
  g.output(g.unary(op::UnaryKind::kNeg, x));
  check(g, GENERATE("fp32", "fp16"));
  CHECK(fake::world().heuristics == 1);
}

TEST_CASE("a plan and its calls outlive the arena that a larger input replaces") {
  fake::install_module();
  const fake::World& world = fake::new_world();
  TestGraph g;
  g.output(g.relu(g.add(op::MatMul{}, {g.reshape(g.free_input({1, 8}), {-1, 8}), g.weights({8, 8})})));
  const auto model = g.compile({.device = "cuda"});
  const auto reference = g.compile({.device = "reference"});
  for (const int64_t rows : {2, 2, 300, 2, 2, 300, 900, 300, 2}) {
    const Tensor x = g.random({rows, 8});
    Tensor actual, expected;
    model->run({&x, 1}, {&actual, 1}, {});
    reference->run({&x, 1}, {&expected, 1}, {});
    CHECK(test::relative_error(actual, expected) < 2e-6);
  }
  CHECK(world.heuristics == 3);
}

void add_both_libraries(TestGraph& g) { g.output(g.conv(g.relu(g.conv(g.input({1, 4, 4, 8}), 8, 1)), 8, 3)); }

TEST_CASE("calls use the caller's stream, and the profile names their library") {
  fake::install_module();
  const fake::World& world = fake::new_world();
  TestGraph g;
  add_both_libraries(g);
  std::vector<StepReport> steps;
  g.run(*g.compile({.device = "cuda"}), {.profile = &steps, .has_stream = true, .stream = &steps});
  CHECK(world.stream == &steps);
  REQUIRE(steps.size() == 4);
  CHECK((steps[0].backend == "cuda cublaslt" && steps[1].backend == "cuda" && steps[2].backend == "cuda cudnn"));
  CHECK(steps[2].flops == 2 * 16 * 9 * 8 * 8);
}

TEST_CASE("a library's failure in a run is reported, and the model stays usable") {
  fake::install_module();
  fake::World& world = fake::new_world();
  TestGraph g;
  add_both_libraries(g);
  const auto model = g.compile({.device = "cuda"});
  world.failing = GENERATE("cublasLtMatmul", "cudnnBackendExecute", "cublasLtCreate", "cudnnBackendFinalize");
  world.status = 13;
  CHECK_THROWS_WITH(g.run(*model), ContainsSubstring(world.failing + " failed: a fake status"));
  world.failing.clear();
  CHECK(test::relative_error(g.run(*model)[0], g.run(*g.compile({.device = "reference"}))[0]) < 2e-6);
}

}  // namespace
}  // namespace oarlock::cuda
