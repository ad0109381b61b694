// Random networks on the CPU back end against the reference. OARLOCK_RANDOM_GRAPHS=FIRST-LAST tries other seeds.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "core/graph/ops/reduction.h"
#include "tests/backends/random_graph.h"

namespace oarlock::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

auto seeds(unsigned usual_count) {
  const char* const wanted = std::getenv("OARLOCK_RANDOM_GRAPHS");
  if (wanted == nullptr) return Catch::Generators::range(0U, usual_count);
  char* dash = nullptr;
  const auto first = static_cast<unsigned>(std::strtoul(wanted, &dash, 10));
  const auto last = *dash == '-' ? static_cast<unsigned>(std::strtoul(dash + 1, nullptr, 10)) : first;
  return Catch::Generators::range(first, last + 1);
}

// Values are near 1 throughout, so an output that happens to be small still carries their rounding errors.
double error_of(const Tensor& actual, const Tensor& expected) {
  float largest = std::numeric_limits<float>::min();
  for (const float value : expected.values<float>()) largest = std::max(largest, std::abs(value));
  return relative_error(actual, expected) * std::min(largest, 1.0F);
}

// How many elements are finite although the reference's are not.
size_t count_hidden(const Tensor& actual, const Tensor& expected) {
  REQUIRE(actual.shape() == expected.shape());
  size_t count = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::isfinite(actual.data<float>()[i]) && !std::isfinite(expected.data<float>()[i])) ++count;
  }
  return count;
}

TEST_CASE("random networks agree with the reference", "[random]") {
  const unsigned seed = GENERATE(seeds(120));
  TestGraph g(seed);
  build_random_graph(g, 7);
  CAPTURE(seed, list_nodes(g.graph()));
  const std::vector<Tensor> expected = g.run(*g.compile({.device = "reference"}));
  for (const int threads : {1, static_cast<int>(g.pick({2, 3, 4, 7}))}) {
    const auto model = g.compile({.threads = threads});
    // The second run finds a cached plan and used memory.
    for (const int run : {0, 1}) {
      const std::vector<Tensor> actual = g.run(*model);
      for (size_t output = 0; output < expected.size(); ++output) {
        CAPTURE(threads, run, output);
        REQUIRE(error_of(actual[output], expected[output]) <= 1e-4);
      }
    }
  }
}

TEST_CASE("no fused or fast path makes a NaN or an infinity finite", "[random]") {
  const unsigned seed = GENERATE(seeds(240));
  TestGraph g(seed);
  build_random_graph(g, 2);
  std::vector<Tensor> spoilable = g.inputs();
  if (g.pick(0, 2) == 0) {
    for (const Value& value : g.graph().values) {
      if (value.constant.defined() && is_float(value.constant.dtype())) spoilable.push_back(value.constant);
    }
  }
  const int64_t tensor = g.pick(0, std::ssize(spoilable) - 1);
  const std::span<float> elements = spoilable[static_cast<size_t>(tensor)].values<float>();
  const int64_t element = g.pick({0, std::ssize(elements) - 1, g.pick(0, std::ssize(elements) - 1)});
  const float value = seed % 3 == 0 ? kNan : (seed % 3 == 1 ? kInfinity : -kInfinity);
  elements[static_cast<size_t>(element)] = value;
  CAPTURE(seed, value, tensor, elements.size(), element, list_nodes(g.graph()));

  const std::vector<Tensor> expected = g.run(*g.compile({.device = "reference"}));
  for (const char* precision : {"fp32", seed % 2 == 0 ? "int16" : "int8"}) {
    const std::vector<Tensor> actual =
        g.run(*g.compile({.threads = static_cast<int>(g.pick(1, 3)), .precision = precision}));
    for (size_t output = 0; output < expected.size(); ++output) {
      CAPTURE(precision, output);
      REQUIRE(count_hidden(actual[output], expected[output]) == 0);
    }
  }
}

TEST_CASE("a wholly masked row of attention stays NaN, unless the model guards against that") {
  TestGraph g;
  const Tensor mask = Tensor::zeros(DType::kFloat32, {2, 4});
  std::fill_n(mask.data<float>(), 4, -kInfinity);
  const ValueId scores = g.add(op::MatMul{}, {g.input({1, 2, 8}), g.input({1, 8, 4})});
  const ValueId weights = g.add(op::Softmax{}, {g.binary(op::BinaryKind::kAdd, scores, g.input(mask))});
  g.output(g.add(op::MatMul{}, {weights, g.input({1, 4, 8})}));
  REQUIRE(g.optimized_ops().find("Attention") != std::string::npos);
  const Tensor result = g.run(*g.compile({}))[0];
  CHECK(std::isnan(result.data<float>()[0]));
  CHECK(std::isfinite(result.data<float>()[8]));
}

TEST_CASE("each function of one element is finite exactly where the reference's is") {
  const auto kind = static_cast<op::UnaryKind>(GENERATE(range(0, static_cast<int>(op::UnaryKind::kNot))));
  // The first two lie on either side of where exp overflows.
  for (const float size : {88.72F, 88.73F, 88.5F, 0.0F, 1.0F, 200.0F, 1e20F, 3e38F, kInfinity, kNan}) {
    for (const float x : {size, -size}) {
      TestGraph g;
      g.output(g.unary(kind, g.input(Tensor::from<float>({1}, {&x, 1})), 0.25F, 0.5F));
      const float expected = *g.run(*g.compile({.device = "reference"}))[0].data<float>();
      const float actual = *g.run(*g.compile({.threads = 1}))[0].data<float>();
      CAPTURE(name_of(kind), x, actual, expected);
      CHECK(std::isfinite(actual) == std::isfinite(expected));
      if (std::isfinite(expected)) CHECK(std::abs(actual - expected) <= 1e-5F * std::max(1.0F, std::abs(expected)));
    }
  }
}

}  // namespace
}  // namespace oarlock::test
