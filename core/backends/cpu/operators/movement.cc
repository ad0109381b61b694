// Operators that only move elements. They take every type of four or eight bytes, as one or two floats.
#include "core/backends/cpu/kernels/movement.h"

#include <cstring>
#include <vector>

#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/stage.h"
#include "core/backends/cpu/steps.h"
#include "core/backends/cpu/strided_loop.h"
#include "core/graph/ops/movement.h"

namespace oarlock::cpu {
namespace {

constexpr size_t kFirstLevelFloats = 4096;

std::unique_ptr<Kernel> make_mover(const Node& node, const Graph& graph, PlanFunction plan) {
  return floats_per_element(graph.values[node.inputs[0]].type.dtype) > 0 ? make_plain_kernel(plan) : nullptr;
}

// Fills the output from input 0, read from element `first` on with these strides.
std::unique_ptr<Step> plan_strided_copy(const StepRequest& request, Dims strides, int64_t first = 0) {
  Shape shape = request.output_shape();
  const auto width = static_cast<int64_t>(floats_per_element(request.dtype(0)));
  if (width > 1) {
    if (shape.rank() == kMaxRank) return nullptr;
    for (int64_t& stride : strides) stride *= width;
    shape.push_back(width);
    strides.push_back(1);
  }
  StridedLoop<2> walk(shape, {strides, shape.strides()});
  if (walk.column_stride(0) != 1) walk.prefer_rows_of(0);
  const Loop loop{.items = walk.total_rows(), .moved = 2 * static_cast<double>(shape.count())};
  return make_loop_step(
      loop, request.threads,
      [=, &node = request.node, &kernels = movement_kernels()](const StepContext& context, Range range, std::byte*) {
        const ptrdiff_t row_stride = walk.row_stride(0);
        const ptrdiff_t column_stride = walk.column_stride(0);
        walk.for_each(range, [&](const StridedLoop<2>::Offsets& offsets, size_t rows) {
          const float* from = context.data(node.inputs[0]) + first * width + offsets[0];
          const OutRows to{context.data(node.outputs[0]) + offsets[1], static_cast<size_t>(walk.row_stride(1))};
          if (column_stride == 1 && row_stride >= 0) {
            return kernels.copy({from, static_cast<size_t>(row_stride)}, to, rows, walk.columns());
          }
          if (column_stride == 0 && row_stride >= 0) {
            const InRows elements{from, static_cast<size_t>(row_stride)};
            return kernels.fill(elements, to, rows, walk.columns());
          }
          if (row_stride == 1 && column_stride > 0) {
            return kernels.transpose({from, static_cast<size_t>(column_stride)}, to, walk.columns(), rows);
          }
          for (size_t row = 0; row < rows; ++row) {
            const float* source = from + static_cast<ptrdiff_t>(row) * row_stride;
            for (size_t column = 0; column < walk.columns(); ++column) {
              std::memcpy(to.row(row) + column, source + static_cast<ptrdiff_t>(column) * column_stride, sizeof(float));
            }
          }
        });
      });
}

std::unique_ptr<Step> plan_transpose(const StepRequest& request) {
  const Dims& permutation = request.node.op.as<op::Transpose>()->permutation;
  const Dims own = request.input_shape(0).strides();
  Dims strides;
  for (int axis = 0; axis < own.rank(); ++axis) {
    strides.push_back(own[permutation.empty() ? own.rank() - 1 - axis : normalize_axis(permutation[axis], own.rank())]);
  }
  return plan_strided_copy(request, strides);
}

std::unique_ptr<Step> plan_slice(const StepRequest& request) {
  for (size_t input = 1; input < request.node.inputs.size(); ++input) {
    if (request.has_input(input) && request.value(input) == nullptr) return nullptr;
  }
  const op::Slice::Ranges ranges = op::Slice::ranges(request.input_shape(0), *request.value(1), *request.value(2),
                                                     request.value(3), request.value(4));
  Dims strides = request.input_shape(0).strides();
  int64_t first = 0;
  for (int axis = 0; axis < strides.rank(); ++axis) {
    first += ranges.starts[axis] * strides[axis];
    if (ranges.shape[axis] > 1) strides[axis] *= ranges.steps[axis];
  }
  return plan_strided_copy(request, strides, first);
}

std::unique_ptr<Step> plan_expand(const StepRequest& request) {
  return plan_strided_copy(request, broadcast_strides(request.input_shape(0), request.output_shape()));
}

// Copies between a whole tensor and the parts that it has along `axis`.
std::unique_ptr<Step> plan_parts(const StepRequest& request, ValueId whole, const std::vector<ValueId>& parts,
                                 int64_t axis, bool joins) {
  const Shape& shape = *request.values[whole].type.shape;
  const int first = normalize_axis(axis, shape.rank());
  const auto row_floats = [&](ValueId value) {
    return size_between(*request.values[value].type.shape, first, shape.rank()) * floats_per_element(request.dtype(0));
  };
  std::vector<size_t> widths;
  widths.reserve(parts.size());
  for (const ValueId part : parts) widths.push_back(row_floats(part));
  const size_t stride = row_floats(whole);
  // All parts of a few rows go together, while those rows of the whole are in the first-level cache.
  const size_t band = std::max<size_t>(1, kFirstLevelFloats / stride);
  const Loop loop{.items = size_between(shape, 0, first), .moved = 2 * static_cast<double>(shape.count())};
  if (joins && widths == std::vector<size_t>{1, 1}) {
    return make_loop_step(loop, request.threads, [whole, &parts](const StepContext& context, Range rows, std::byte*) {
      movement_kernels().zip(context.data(parts[0]) + rows.begin, context.data(parts[1]) + rows.begin,
                             context.data(whole) + 2 * rows.begin, rows.size());
    });
  }
  return make_loop_step(loop, request.threads,
                        [=, &parts, &kernels = movement_kernels()](const StepContext& context, Range rows, std::byte*) {
                          for (size_t row = rows.begin; row < rows.end; row += band) {
                            OutRows within = OutRows{context.data(whole), stride}.from(row);
                            for (size_t i = 0; i < parts.size(); ++i) {
                              const OutRows apart = OutRows{context.data(parts[i]), widths[i]}.from(row);
                              kernels.copy(joins ? apart : within, joins ? within : apart,
                                           std::min(band, rows.end - row), widths[i]);
                              within.data += widths[i];
                            }
                          }
                        });
}

// Joins the channels of a few images.
class ConcatStage : public Stage {
 public:
  explicit ConcatStage(const StepRequest& request)
      : Stage({{}, request.node.outputs[0], ImageShape::of(request.output_shape())}) {
    for (size_t input = 0; input < request.node.inputs.size(); ++input) {
      info_.inputs.push_back({request.node.inputs[input], ImageShape::of(request.input_shape(input))});
    }
    info_.is_pointwise = true;
    info_.treats_images_alike = true;
  }

  void run(const StageCall& call) const override {
    // All parts of a few pixels go together, while those pixels of the output are in the first-level cache.
    const size_t pixels = call.pixels();
    const size_t run = std::max<size_t>(1, kFirstLevelFloats / info_.out.channels);
    for (size_t first = 0; first < pixels; first += run) {
      OutRows output = call.output_pixels().from(first);
      for (size_t input = 0; input < info_.inputs.size(); ++input) {
        const size_t channels = info_.inputs[input].shape.channels;
        kernels_.copy(call.input_pixels(input).from(first), output, std::min(run, pixels - first), channels);
        output.data += channels;
      }
    }
  }

 private:
  const MovementKernels& kernels_ = movement_kernels();
};

std::unique_ptr<Step> plan_concat(const StepRequest& request) {
  const Node& node = request.node;
  const int axis = normalize_axis(node.op.as<op::Concat>()->axis, request.output_shape().rank());
  if (request.dtype(0) == DType::kFloat32 && request.output_shape().rank() == 4 && axis == 3 &&
      node.inputs.size() <= kMaxStageInputs) {
    return make_pipeline(std::make_unique<ConcatStage>(request), request.threads);
  }
  return plan_parts(request, node.outputs[0], node.inputs, axis, true);
}

std::unique_ptr<Step> plan_split(const StepRequest& request) {
  const Node& node = request.node;
  return plan_parts(request, node.inputs[0], node.outputs, node.op.as<op::Split>()->axis, false);
}

}  // namespace

std::unique_ptr<Kernel> make_transpose(const Node& node, const Graph& graph) {
  return make_mover(node, graph, plan_transpose);
}
std::unique_ptr<Kernel> make_slice(const Node& node, const Graph& graph) { return make_mover(node, graph, plan_slice); }
std::unique_ptr<Kernel> make_expand(const Node& node, const Graph& graph) {
  return make_mover(node, graph, plan_expand);
}
std::unique_ptr<Kernel> make_concat(const Node& node, const Graph& graph) {
  return make_mover(node, graph, plan_concat);
}
std::unique_ptr<Kernel> make_split(const Node& node, const Graph& graph) { return make_mover(node, graph, plan_split); }

}  // namespace oarlock::cpu
