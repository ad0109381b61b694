// Operators that pick elements by indices that are data.
#include <utility>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/steps.h"
#include "core/backends/cpu/strided_loop.h"
#include "core/backends/reference/strided.h"
#include "core/graph/ops/indexing.h"
#include "core/graph/ops/movement.h"

namespace oarlock::cpu {
namespace {

// The position of an index, which may count from the end.
inline int64_t checked_position(const void* indices, bool are_wide, size_t which, int64_t length) {
  return reference::wrap_index(
      are_wide ? static_cast<const int64_t*>(indices)[which] : static_cast<const int32_t*>(indices)[which], length);
}

class GatherStep : public Step {
 public:
  GatherStep(const StepRequest& request, int axis)
      : node_(request.node),
        has_wide_indices_(request.dtype(1) == DType::kInt64),
        outer_(size_between(request.input_shape(0), 0, axis)),
        length_(size_at(request.input_shape(0), axis)),
        inner_(size_between(request.input_shape(0), axis + 1, request.input_shape(0).rank()) *
               floats_per_element(request.dtype(0))),
        count_(static_cast<size_t>(request.input_shape(1).count())),
        tasks_(useful_threads(2 * kMoveCost * static_cast<double>(request.output_shape().count()), request.threads)) {}

  size_t prepare() override { return count_ * sizeof(int32_t); }

  void run(const StepContext& context) const override {
    auto* indices = reinterpret_cast<int32_t*>(context.scratch);
    const void* given = context.data(node_.inputs[1]);
    for (size_t i = 0; i < count_; ++i) {
      indices[i] = static_cast<int32_t>(checked_position(given, has_wide_indices_, i, static_cast<int64_t>(length_)));
    }
    const InRows from{context.data(node_.inputs[0]), inner_};
    const OutRows to{context.data(node_.outputs[0]), inner_};
    context.workers.for_each(tasks_, [&](size_t task, int /*worker*/) {
      const Share share{task, tasks_};
      const Range outers = (outer_ >= tasks_ ? share : Share{}).of(outer_);
      const Range picks = (outer_ >= tasks_ ? Share{} : share).of(count_);
      for (size_t outer = outers.begin; outer < outers.end; ++outer) {
        kernels_.gather(from.from(outer * length_), indices + picks.begin, to.from(outer * count_ + picks.begin),
                        picks.size(), inner_);
      }
    });
  }

 private:
  const MovementKernels& kernels_ = movement_kernels();
  const Node& node_;
  bool has_wide_indices_;
  size_t outer_;
  size_t length_;
  size_t inner_;
  size_t count_;
  size_t tasks_;
};

std::unique_ptr<Step> plan_gather(const StepRequest& request) {
  const int axis = normalize_axis(request.node.op.as<op::Gather>()->axis, request.input_shape(0).rank());
  if (request.input_shape(0)[axis] > INT32_MAX) return nullptr;
  return std::make_unique<GatherStep>(request, axis);
}

// On one thread, since it may fail at any element.
class GatherElementsStep : public Step {
 public:
  GatherElementsStep(const StepRequest& request, int axis, Dims strides)
      : node_(request.node),
        has_wide_indices_(request.dtype(1) == DType::kInt64),
        length_(request.input_shape(0)[axis]),
        stride_(std::exchange(strides[axis], 0)),
        walk_(request.output_shape(), {strides}) {}

  void run(const StepContext& context) const override {
    const float* from = context.data(node_.inputs[0]);
    const void* indices = context.data(node_.inputs[1]);
    float* to = context.data(node_.outputs[0]);
    size_t done = 0;
    walk_.for_each({0, walk_.total_rows()}, [&](const StridedLoop<1>::Offsets& offsets, size_t rows) {
      const ptrdiff_t step = walk_.column_stride(0);
      for (ptrdiff_t start = offsets[0]; rows > 0; --rows, start += walk_.row_stride(0)) {
        const size_t end = done + walk_.columns();
        ptrdiff_t offset = start;
        for (size_t i = std::exchange(done, end); i < end; ++i, offset += step) {
          to[i] = from[offset + checked_position(indices, has_wide_indices_, i, length_) * stride_];
        }
      }
    });
  }

 private:
  const Node& node_;
  bool has_wide_indices_;
  int64_t length_;
  int64_t stride_;
  StridedLoop<1> walk_;  // Over the input, but for its indexed axis.
};

std::unique_ptr<Step> plan_gather_elements(const StepRequest& request) {
  const Shape& shape = request.input_shape(0);
  const int axis = normalize_axis(request.node.op.as<op::GatherElements>()->axis, shape.rank());
  return std::make_unique<GatherElementsStep>(request, axis, shape.strides());
}

}  // namespace

std::unique_ptr<Kernel> make_gather(const Node& node, const Graph& graph) {
  return floats_per_element(graph.values[node.inputs[0]].type.dtype) > 0 ? make_plain_kernel(plan_gather) : nullptr;
}

std::unique_ptr<Kernel> make_gather_elements(const Node& node, const Graph& graph) {
  return is_float32(node, graph) ? make_plain_kernel(plan_gather_elements) : nullptr;
}

}  // namespace oarlock::cpu
