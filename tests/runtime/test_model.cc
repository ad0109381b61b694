#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <limits>
#include <thread>

#include "core/base/error.h"
#include "core/graph/ops/movement.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using enum op::BinaryKind;

Tensor floats(const Shape& shape, const std::vector<float>& values) { return Tensor::from<float>(shape, values); }

std::vector<float> elements(const Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

Tensor run_one(const Model& model, const Tensor& input) {
  Tensor output;
  model.run({&input, 1}, {&output, 1});
  return output;
}

void build_free_network(TestGraph& g) {
  const ValueId x = g.free_input({1, 4, 4, 3});
  const ValueId y = g.relu(g.add(op::Conv{op::Window::dense({3, 3})}, {x, g.weights({8, 3, 3, 3})}));
  const ValueId batch = g.add(op::Gather{}, {g.add(op::ShapeOf{}, {y}), g.ints({0})});
  g.output(g.add(op::Reshape{}, {y, g.add(op::Concat{}, {batch, g.ints({-1})})}));
}

TEST_CASE("threads share a model, over more shapes than it keeps plans for") {
  TestGraph g;
  build_free_network(g);
  const auto model = g.compile({.threads = 2});
  const auto reference = g.compile({.device = "reference"});
  std::vector<Tensor> inputs;
  std::vector<Tensor> expected;
  for (int64_t i = 0; i < 50; ++i) {
    inputs.push_back(g.random({1 + i % 2, 3 + i, 40 - i / 2, 3}));
    expected.push_back(run_one(*reference, inputs.back()));
  }
  std::atomic<int> mismatches = 0;
  std::vector<std::thread> threads;
  for (const size_t stride : {1U, 3U, 7U}) {
    threads.emplace_back([&, stride] {
      for (size_t i = 0; i < 2 * inputs.size(); ++i) {
        const size_t index = i * stride % inputs.size();
        if (!(relative_error(run_one(*model, inputs[index]), expected[index]) < 1e-5)) ++mismatches;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(mismatches == 0);
}

TEST_CASE("shape arithmetic is folded out of a plan") {
  TestGraph g;
  build_free_network(g);
  std::vector<StepReport> steps;
  g.run(*g.compile({}), {.profile = &steps});
  REQUIRE(steps.size() == 2);
  CHECK(steps[0].backend == "cpu");
  CHECK(steps[1].backend == "view");
}

TEST_CASE("a bad input names the cause, and the next run works") {
  TestGraph g;
  build_free_network(g);
  const auto model = g.compile({});
  CHECK_THROWS_WITH(run_one(*model, Tensor::zeros(DType::kInt32, {1, 4, 4, 3})),
                    ContainsSubstring("'x1' must be float32"));
  CHECK_THROWS_WITH(run_one(*model, g.random({1, 4, 4, 5})),
                    ContainsSubstring("Conv") && ContainsSubstring("[1, 4, 4, 5]"));
  CHECK_THROWS_WITH(model->input_index("image"), ContainsSubstring("it has 'x1'"));
  const std::atomic<bool> cancelled = true;
  CHECK_THROWS_WITH(g.run(*model, {.stop = {&cancelled}}), ContainsSubstring("cancelled"));
  Tensor too_small = g.random({1, 3});
  CHECK_THROWS_WITH(model->run(g.inputs(), {&too_small, 1}), ContainsSubstring("output 'y0' is float32 [1, 32]"));
  CHECK(g.run(*model)[0].shape() == Shape{1, 32});
}

TEST_CASE("outputs share nothing with inputs, constants, each other or later runs") {
  const std::string device = GENERATE("cpu", "reference");
  TestGraph g;
  const ValueId x = g.input(floats({2}, {1, -2}));
  const ValueId y = g.unary(op::UnaryKind::kNeg, x);
  for (const ValueId output : {x, g.constant(floats({2}, {5, 6})), y, y, g.reshape(y, {2, 1}), g.reshape(x, {1, 2})})
    g.output(output);
  const std::vector<std::vector<float>> expected = {{1, -2}, {5, 6}, {-1, 2}, {-1, 2}, {-1, 2}, {1, -2}};
  const auto model = g.compile({.device = device});
  for (int run = 0; run < 2; ++run) {
    const std::vector<Tensor> outputs = g.run(*model);
    for (size_t i = 0; i < outputs.size(); ++i) {
      CHECK(elements(outputs[i]) == expected[i]);
      *outputs[i].data<float>() = 99;
    }
  }
  std::vector<Tensor> buffers;
  for (const TensorInfo& info : model->info().outputs) buffers.emplace_back(DType::kFloat32, *info.required.shape);
  std::vector<Tensor> supplied = buffers;
  model->run(g.inputs(), supplied);
  for (size_t i = 0; i < buffers.size(); ++i) CHECK(elements(buffers[i]) == expected[i]);
}

TEST_CASE("steps after a shape that depends on data are planned as they run") {
  TestGraph g;
  const ValueId x = g.relu(g.input(floats({4}, {1, -2, 3, 4})));
  const Tensor end = Tensor::from_ints(std::vector<int64_t>{0});
  const ValueId head = g.add(op::Slice{}, {x, g.ints({0}), g.input(end)});
  g.output(g.binary(kMul, head, head));
  const auto model = g.compile({});
  for (const auto& expected : std::vector<std::vector<float>>{{1, 0, 9}, {}, {1}}) {
    *end.data<int64_t>() = static_cast<int64_t>(expected.size());
    CHECK(elements(g.run(*model)[0]) == expected);
  }
}

TEST_CASE("a run leaves the caller's floating-point mode alone") {
  TestGraph g;
  g.output(g.relu(g.input({4})));
  g.run(*g.compile({}));
  const volatile float smallest = std::numeric_limits<float>::min();
  CHECK(smallest / 4 > 0);
}

}  // namespace
}  // namespace oarlock::test
