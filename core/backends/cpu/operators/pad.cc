// Padding that no convolution has absorbed. A row of the output is its last padded axis, with all the axes inside that.
#include <algorithm>
#include <vector>

#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/steps.h"
#include "core/graph/ops/movement.h"

namespace oarlock::cpu {
namespace {

class Padder {
 public:
  Padder(const StepRequest& request, const Tensor& pads)
      : node_(request.node), shape_(request.output_shape()), strides_(request.input_shape(0).strides()) {
    const Shape& input = request.input_shape(0);
    for (int axis = 0; axis < input.rank(); ++axis) axes_.push_back(node_.op.as<op::Pad>()->along(input, pads, axis));
    const auto is_unchanged = [&](int axis) { return axes_.back().kept == input[axis] && input[axis] == shape_[axis]; };
    while (last() > 0 && is_unchanged(last())) axes_.pop_back();
  }

  size_t rows() const { return size_between(shape_, 0, last()); }

  void operator()(const StepContext& context, Range rows, std::byte* /*scratch*/) const {
    const float fill = node_.input(2) != kNoValue ? *context.data(node_.inputs[2]) : 0;
    const op::PaddedAxis& across = axes_.back();
    const int64_t inner = strides_[last()];
    const int64_t length = shape_[last()];
    for (size_t row = rows.begin; row < rows.end; ++row) {
      float* to = context.data(node_.outputs[0]) + static_cast<int64_t>(row) * length * inner;
      const float* from = source_of(context, static_cast<int64_t>(row));
      for (int64_t index = 0, count = 0; index < length; index += count, to += count * inner) {
        const int64_t source = from != nullptr ? across.source(index) : -1;
        if (source < 0) {
          count = (from != nullptr && index < across.before ? std::min(across.before, length) : length) - index;
          std::fill_n(to, count * inner, fill);
        } else {
          count = index == across.before ? std::max<int64_t>(across.kept, 1) : 1;
          std::copy_n(from + source * inner, count * inner, to);
        }
      }
    }
  }

 private:
  int last() const { return static_cast<int>(axes_.size()) - 1; }

  // Null for a row that is all fill.
  const float* source_of(const StepContext& context, int64_t row) const {
    const float* from = context.data(node_.inputs[0]);
    for (int axis = last() - 1; axis >= 0; row /= shape_[axis--]) {
      const int64_t index = axes_[static_cast<size_t>(axis)].source(row % shape_[axis]);
      if (index < 0) return nullptr;
      from += index * strides_[axis];
    }
    return from;
  }

  const Node& node_;
  Shape shape_;
  Dims strides_;
  std::vector<op::PaddedAxis> axes_;
};

std::unique_ptr<Step> plan_pad(const StepRequest& request) {
  if (request.value(1) == nullptr || request.output_shape().empty()) return nullptr;
  const Padder padder(request, *request.value(1));
  return make_loop_step({.items = padder.rows(), .moved = 2 * static_cast<double>(request.output_shape().count())},
                        request.threads, padder);
}

}  // namespace

std::unique_ptr<Kernel> make_pad(const Node& node, const Graph& graph) {
  return is_float32(node, graph) ? make_plain_kernel(plan_pad) : nullptr;
}

}  // namespace oarlock::cpu
