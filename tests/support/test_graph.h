// Builds small graphs with seeded random inputs and weights, and compares their results with the reference's.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "core/backends/load.h"
#include "core/graph/builder.h"
#include "core/graph/ops/linear.h"

namespace oarlock::test {

// A base class, so that the graph exists before the Builder that writes to it.
struct GraphStorage {
  Graph stored_graph;
};

class TestGraph : private GraphStorage, public Builder {
 public:
  explicit TestGraph(unsigned seed = 1);

  int64_t pick(int64_t lowest, int64_t highest);
  int64_t pick(std::initializer_list<int64_t> choices);
  // Uniform in [-scale, scale].
  Tensor random(const Shape& shape, float scale = 1);

  ValueId input(const Shape& shape) { return input(random(shape)); }
  ValueId input(const Tensor& value);
  // An input whose sizes are not known until the run.
  ValueId free_input(const Shape& shape);
  ValueId weights(const Shape& shape, float scale = 1) { return constant(random(shape, scale)); }
  void output(ValueId value);
  Shape shape(ValueId value) const { return *type(value).shape; }

  // A padded, square convolution of a channels-last image, with a bias and weights that keep the scale of x.
  ValueId conv(ValueId x, int64_t channels, int64_t kernel, int64_t stride = 1, int64_t groups = 1);
  // Nothing, or one of the activations that can be an epilogue.
  op::Unary any_activation();

  const std::vector<Tensor>& inputs() const { return inputs_; }
  std::shared_ptr<const Model> compile(const LoadOptions& options) const { return compile_model(graph(), options); }
  std::vector<Tensor> run(const Model& model, const RunOptions& options = {}) const;

  // The operators left after the portable passes, such as "Transpose Conv Transpose".
  std::string optimized_ops() const;

 private:
  std::mt19937 generator_;
  std::vector<Tensor> inputs_;
};

// The largest difference as a fraction of the largest expected value. It is infinite if the types or shapes differ,
// if integers differ at all, or if one is finite where the other is not.
double relative_error(const Tensor& actual, const Tensor& expected);

// Whether the CPU back end has to run every step with a kernel of its own.
enum class Fallback : uint8_t { kForbidden, kAllowed };

// Runs the graph twice, on one thread and on three, and checks it against the reference back end. The environment
// variables OARLOCK_TEST_DEVICE and OARLOCK_TEST_PRECISION choose what is tested; the defaults are cpu and fp32.
void check_against_reference(const TestGraph& graph, Fallback fallback = Fallback::kForbidden);
// The same with these options. Returns the back end of each step, such as "cpu int16, cpu".
std::string check_against_reference(const TestGraph& graph, LoadOptions options, double tolerance,
                                    Fallback fallback = Fallback::kForbidden);

}  // namespace oarlock::test
