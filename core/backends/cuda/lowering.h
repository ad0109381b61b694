// Turns nodes into steps. Lowering keeps track of where each value is; the lower_*.cc files hold the operators.
#pragma once

#include <initializer_list>
#include <vector>

#include "core/backends/cuda/view.h"
#include "core/graph/ops/window.h"

namespace oarlock::cuda {

class Lowering {
 public:
  Lowering(const Graph& graph, Math math, AskLibraries ask) : graph_(graph), math_(math), ask_(ask) {}
  Plan run(std::span<const Tensor> inputs, Evaluator evaluate);

  // The node in hand.
  const Node& node() const { return graph_.nodes[node_]; }
  template <class T>
  const T& op() const {
    return *node().op.as<T>();
  }
  bool has_input(size_t index) const { return node().input(index) != kNoValue; }
  // Undefined if the input is omitted.
  View input(size_t index) { return has_input(index) ? view_of(node().inputs[index]) : View(); }
  const Shape& input_shape(size_t index) const { return *plan_.values[node().inputs[index]].type.shape; }
  // Null unless the input's elements are known.
  const Tensor* known_input(size_t index) const;
  DType output_dtype(size_t index = 0) const { return plan_.values[node().outputs[index]].type.dtype; }
  const Shape& output_shape(size_t index = 0) const { return *plan_.values[node().outputs[index]].type.shape; }
  void set_output(const View& view, size_t index = 0);

  Math math() const { return output_dtype() == DType::kFloat16 ? Math::kHalf : math_; }
  // How to store the output. Float32 values that come from float16 ones stay float16, unless a caller gets them.
  DType result_type(bool from_halves) const;

  View temporary(DType type, const Shape& shape);
  View table(DType type, const Shape& shape, const void* elements);
  View fault_flag();
  size_t node_index() const { return node_; }

  // `views` are in the order of the step's slots.
  void add(const Step& step, std::initializer_list<View> views, std::string_view label = {});
  void add(const PlannedStep& step);
  // What `step` makes of `source`. For a constant of the model that happens once, and otherwise in every run.
  View prepared(const View& source, const Step& step, DType type, const Shape& shape);
  // Weights or a bias, dense and of this type.
  View stored(const View& view, DType type);
  // Whether a library will do the request's step. If so, add that step before offering another.
  bool offer(Request& request);
  void run_on_host();
  // The last step, if it made this input and nothing else reads that. take_last_step() then removes it.
  const PlannedStep* producer(size_t input) const;
  PlannedStep take_last_step();

  void copy(const View& to, const View& from);
  // These copy only if they must.
  View dense(const View& view, DType type);
  View dense(const View& view) { return dense(view, view.type); }
  View reshaped(const View& view, const Shape& shape);
  // A bias or a scale: dense float32, or undefined if the input is omitted.
  View floats(size_t index) { return has_input(index) ? dense(input(index), DType::kFloat32) : View(); }

 private:
  struct Location {
    View view;
    bool on_host = false;
    bool wanted_as_float = false;
    uint32_t uses = 0;
  };

  View view_of(ValueId value);
  size_t add_buffer(Buffer::Kind kind, size_t bytes, size_t index = 0);
  bool belongs_on_device(const Node& node) const;
  void bind_output(size_t index);
  void lay_out();

  const Graph& graph_;
  Math math_;
  AskLibraries ask_;
  Plan plan_;
  std::vector<Location> locations_;
  size_t node_ = 0;
  ValueId last_made_ = kNoValue;  // The value that the last step wrote, if that is the last action.
};

// How one operator runs on the device.
struct OperatorRule {
  const OpKind* kind;
  void (*lower)(Lowering& lowering);
  // Looks at attributes and element types. Null accepts whatever has floating-point results.
  bool (*accepts)(const Node& node, std::span<const Value> values);
};

inline bool accepts_all(const Node& /*node*/, std::span<const Value> /*values*/) { return true; }

std::span<const OperatorRule> linear_rules();
std::span<const OperatorRule> elementwise_rules();
std::span<const OperatorRule> movement_rules();
std::span<const OperatorRule> reduction_rules();
// Null if the node has no kernel.
const OperatorRule* rule_for(const Node& node, std::span<const Value> values);

// A Map without instructions. `to` and `from` have the same shape; an undefined `from` stands for zeros.
Step copy_step(const View& to, const View& from);

// Sets the output to activation(product + bias + residual), where the bias and the residual are optional.
void finish_product(Lowering& lowering, const View& product, const View& bias, const View& residual,
                    const op::Unary& activation);

// Made dense, `input` is [groups, rows, depth] and `weights` is [groups, outputs, depth].
struct ProductOperands {
  View input, weights;
  int groups;
  Shape result;
};

struct ConvolutionLayer {
  const op::Window& window;
  const op::Placement& placement;
  int64_t groups;
  const op::Unary& activation;
  bool transposed;
};

// These lower the whole node, or return false if no library takes it.
bool lower_to_product(Lowering& lowering, const ProductOperands& operands, const op::Unary& activation, int images,
                      bool has_kernel);
bool lower_to_library(Lowering& lowering, const ConvolutionLayer& layer);

// Appends zeros to the last axis, up to `size`.
View pad_last_axis(Lowering& lowering, const View& view, int size, DType type);

// Whether the module's windows can express this one. Its kernels have two axes.
bool fits(const op::Window& window, int max_rank = 2);
constexpr WindowAxis kUnitAxis = {1, 1, 1, 1, 1, 0, 0};
WindowAxis to_axis(const op::Window& window, const op::Placement& placement, const Shape& input, int axis);
// `input` is [N, spatial..., C], with one or two spatial axes.
Window to_window(const op::Window& window, const op::Placement& placement, const Shape& input);
Shape image_shape(const Shape& input, Dims spatial, int64_t channels);
inline Dims spatial_axes(const Shape& image) { return image.slice(1, image.rank() - 1); }

}  // namespace oarlock::cuda
