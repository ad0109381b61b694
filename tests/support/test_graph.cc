#include "tests/support/test_graph.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "core/backends/reference/reference.h"
#include "core/base/text.h"
#include "core/passes/optimize.h"

namespace oarlock::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::string setting(const char* variable, const char* fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : fallback;
}

}  // namespace

TestGraph::TestGraph(unsigned seed) : Builder(stored_graph, reference::evaluate), generator_(seed) {}

// The standard distributions differ between libraries, and these cases should be the same on every platform.
int64_t TestGraph::pick(int64_t lowest, int64_t highest) {
  return lowest + static_cast<int64_t>(generator_() % static_cast<uint64_t>(highest - lowest + 1));
}

int64_t TestGraph::pick(std::initializer_list<int64_t> choices) {
  return choices.begin()[pick(0, static_cast<int64_t>(choices.size()) - 1)];
}

Tensor TestGraph::random(const Shape& shape, float scale) {
  Tensor tensor(DType::kFloat32, shape);
  for (float& value : tensor.values<float>()) value = (static_cast<float>(generator_() >> 8) / (1 << 23) - 1) * scale;
  return tensor;
}

ValueId TestGraph::input(const Tensor& value) {
  inputs_.push_back(value);
  return add_input(concat("x", inputs_.size()), TensorType::of(value));
}

ValueId TestGraph::free_input(const Shape& shape) {
  inputs_.push_back(random(shape));
  return add_input(concat("x", inputs_.size()), {DType::kFloat32, Shape::filled(shape.rank(), kUnknownDim)});
}

void TestGraph::output(ValueId value) { add_output(concat("y", graph().outputs.size()), value); }

ValueId TestGraph::conv(ValueId x, int64_t channels, int64_t kernel, int64_t stride, int64_t groups) {
  op::Window window = op::Window::dense({kernel, kernel});
  window.strides = {stride, stride};
  window.pads_begin = window.pads_end = {kernel / 2, kernel / 2};
  const Shape filter = {channels, shape(x).back() / groups, kernel, kernel};
  const float scale = std::sqrt(3 / static_cast<float>(filter.count(1, 4)));
  return add(op::Conv{window, groups}, {x, weights(filter, scale), weights({channels}, 0.3F)});
}

op::Unary TestGraph::any_activation() {
  using enum op::UnaryKind;
  const std::vector<op::Unary> activations = {
      {},     {kClip, 0, kInfinity}, {kClip, -0.5F, 2}, {kHardSwish, 1.0F / 6, 0.5F}, {kLeakyRelu, 0.1F}, {kSwish, 1},
      {kGelu}};
  return activations[static_cast<size_t>(pick(0, static_cast<int64_t>(activations.size()) - 1))];
}

std::vector<Tensor> TestGraph::run(const Model& model, const RunOptions& options) const {
  std::vector<Tensor> outputs(model.info().outputs.size());
  model.run(inputs_, outputs, options);
  return outputs;
}

std::string TestGraph::optimized_ops() const {
  Graph optimized = graph();
  optimize(optimized, reference::evaluate);
  std::string names;
  for (const Node& node : optimized.nodes) names += concat(names.empty() ? "" : " ", node.op.name());
  return names;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  if (TensorType::of(actual) != TensorType::of(expected)) return kInfinity;
  if (expected.dtype() != DType::kFloat32) {
    const auto* bytes = actual.data<std::byte>();
    return std::equal(bytes, bytes + actual.bytes(), expected.data<std::byte>()) ? 0 : kInfinity;
  }
  float largest = std::numeric_limits<float>::min();
  float difference = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const float got = actual.data<float>()[i];
    const float wanted = expected.data<float>()[i];
    if (std::isfinite(got) != std::isfinite(wanted)) return kInfinity;
    if (!std::isfinite(wanted)) continue;
    largest = std::max(largest, std::abs(wanted));
    difference = std::max(difference, std::abs(got - wanted));
  }
  return difference / largest;
}

void check_against_reference(const TestGraph& graph, Fallback fallback) {
  const LoadOptions options{.device = setting("OARLOCK_TEST_DEVICE", "cpu"),
                            .precision = setting("OARLOCK_TEST_PRECISION", "fp32")};
  // The first is what Winograd's transforms need; the others follow from a mantissa of ten bits.
  const double tolerance = options.precision == "fp32" ? 2e-5 : 1e-2;
  check_against_reference(graph, options, tolerance, fallback);
}

std::string check_against_reference(const TestGraph& graph, LoadOptions options, double tolerance, Fallback fallback) {
  std::string backends;
  const std::vector<Tensor> expected = graph.run(*graph.compile({.device = "reference"}));
  for (const int threads : {1, 3}) {
    if (threads > 1 && options.device.starts_with("cuda")) break;
    options.threads = threads;
    const auto model = graph.compile(options);
    std::vector<StepReport> steps;
    // The second run finds a cached plan and used memory.
    const std::vector<Tensor> first = graph.run(*model, {.profile = &steps});
    const std::vector<Tensor> second = graph.run(*model);
    std::string plan;
    for (const StepReport& step : steps) plan += concat(step.op, " on ", step.backend, ": ", step.shapes, '\n');
    CAPTURE(threads, plan);
    backends.clear();
    for (const StepReport& step : model->program().steps())
      backends += concat(backends.empty() ? "" : ", ", step.backend);
    for (size_t output = 0; output < expected.size(); ++output) {
      CAPTURE(output);
      CHECK(relative_error(first[output], expected[output]) <= tolerance);
      CHECK(relative_error(second[output], expected[output]) <= tolerance);
    }
    if (fallback == Fallback::kForbidden && options.device == "cpu")
      CHECK(plan.find(" on reference") == std::string::npos);
  }
  return backends;
}

}  // namespace oarlock::test
