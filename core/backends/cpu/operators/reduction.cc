// Reduce, Softmax and LayerNorm. Each sees its input as [outer, length, inner] and works along the middle axis.
#include "core/backends/cpu/kernels/reduction.h"

#include "core/backends/cpu/operators/middle.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/stage.h"
#include "core/backends/cpu/steps.h"

namespace oarlock::cpu {
namespace {

// Null unless the reduced axes are neighbours, but for axes of size 1.
std::optional<Middle> reduced_axes(const StepRequest& request) {
  const Shape& shape = request.input_shape(0);
  if (!request.has_input(1)) return Middle(shape, 0, shape.rank());
  if (request.value(1) == nullptr) return std::nullopt;
  int first = shape.rank();
  int last = 0;
  for (const int64_t listed : request.value(1)->to_ints()) {
    first = std::min(first, normalize_axis(listed, shape.rank()));
    last = std::max(last, normalize_axis(listed, shape.rank()) + 1);
  }
  const Middle middle(shape, std::min(first, last), last);
  if (static_cast<int64_t>(middle.outer * middle.inner) != request.output_shape().count()) return std::nullopt;
  return middle;
}

// Reduces the pixels of one image. Each thread starts with the slice that it has most likely just written.
class SlicedReduce : public Step {
 public:
  SlicedReduce(const StepRequest& request, op::ReduceKind kind, float scale, size_t slices)
      : node_(request.node),
        image_(ImageShape::of(request.input_shape(0))),
        kind_(kind),
        scale_(scale),
        slices_(slices) {
    if (image_.is_sliced_by_columns(slices)) return;
    image_ = {1, 1, image_.height * image_.width, image_.channels};
  }

  double flops() const override { return static_cast<double>(image_.floats()); }
  size_t prepare() override { return checked_product(slices_, image_.height, stride(), sizeof(float)); }

  void run(const StepContext& context) const override {
    const InRows pixels{context.data(node_.inputs[0]), image_.channels};
    const OutRows partial{floats_at(context.scratch, 0), stride()};
    context.workers.for_each(slices_, [&](size_t slice, int /*worker*/) {
      const Range columns = Share{slice, slices_}.of(image_.width);
      for (size_t row = 0; row < image_.height; ++row) {
        kernels_.reduce_columns(kind_, pixels.from(row * image_.width + columns.begin),
                                partial.row(slice * image_.height + row), columns.size(), image_.channels, 1);
      }
    });
    kernels_.reduce_columns(kind_, partial, context.data(node_.outputs[0]), slices_ * image_.height, image_.channels,
                            scale_);
  }

 private:
  size_t stride() const { return round_up(image_.channels, kAlignment / sizeof(float)); }

  const ReductionKernels& kernels_ = reduction_kernels();
  const Node& node_;
  ImageShape image_;
  op::ReduceKind kind_;
  float scale_;
  size_t slices_;
};

std::unique_ptr<Step> plan_reduce(const StepRequest& request) {
  const std::optional<Middle> found = reduced_axes(request);
  if (!found) return nullptr;
  const Middle middle = *found;
  const op::ReduceKind named = request.node.op.as<op::Reduce>()->kind;
  const op::ReduceKind kind = named == op::ReduceKind::kMean ? op::ReduceKind::kSum : named;
  const float scale = named == op::ReduceKind::kMean ? 1 / static_cast<float>(middle.length) : 1;
  const ImageShape image = ImageShape::of(request.input_shape(0));
  // It is little work, but whatever made the image was probably divided among threads.
  const size_t slices = useful_threads(3 * kMoveCost * middle.size(), request.threads);
  if (slices > 1 && image.width >= slices && image.images == 1 && middle.outer == 1 && middle.inner == image.channels &&
      middle.inner > 1) {
    return std::make_unique<SlicedReduce>(request, kind, scale, slices);
  }
  const Loop loop{.items = middle.items(), .flops = middle.size(), .moved = middle.size()};
  return make_loop_step(loop, request.threads,
                        [=, input = request.node.inputs[0], output = request.node.outputs[0],
                         &kernels = reduction_kernels()](const StepContext& context, Range items, std::byte*) {
                          if (middle.inner == 1) {
                            const InRows rows{context.data(input), middle.length};
                            return kernels.reduce_rows(kind, rows.from(items.begin), context.data(output) + items.begin,
                                                       items.size(), middle.length, scale);
                          }
                          middle.for_each_columns(items, [&](size_t outer, Range columns) {
                            const InRows rows{context.data(input), middle.inner};
                            kernels.reduce_columns(kind, rows.from(outer * middle.length, columns.begin),
                                                   context.data(output) + outer * middle.inner + columns.begin,
                                                   middle.length, columns.size(), scale);
                          });
                        });
}

std::unique_ptr<Step> plan_softmax(const StepRequest& request) {
  const op::Softmax softmax = *request.node.op.as<op::Softmax>();
  const Middle middle = Middle::around(request.output_shape(), softmax.axis);
  if (softmax.log && middle.inner > 1) return nullptr;
  const ValueId input = request.node.inputs[0];
  const Loop loop{
      .items = middle.items(), .flops = 16 * middle.size(), .moved = 2 * middle.size(), .overwritable = input};
  return make_loop_step(loop, request.threads,
                        [=, output = request.node.outputs[0], &kernels = reduction_kernels()](
                            const StepContext& context, Range items, std::byte*) {
                          const size_t stride = middle.inner == 1 ? middle.length : middle.inner;
                          const InRows from{context.data(input), stride};
                          const OutRows to{context.data(output), stride};
                          if (middle.inner == 1) {
                            return kernels.softmax_rows(from.from(items.begin), to.from(items.begin), items.size(),
                                                        stride, softmax.log);
                          }
                          middle.for_each_columns(items, [&](size_t outer, Range columns) {
                            const size_t row = outer * middle.length;
                            kernels.softmax_columns(from.from(row, columns.begin), to.from(row, columns.begin),
                                                    middle.length, columns.size());
                          });
                        });
}

std::unique_ptr<Step> plan_layer_norm(const StepRequest& request) {
  const Node& node = request.node;
  const Shape& shape = request.output_shape();
  const Middle middle(shape, shape.rank() - 1, shape.rank());
  const Loop loop{
      .items = middle.outer, .flops = 8 * middle.size(), .moved = 2 * middle.size(), .overwritable = node.inputs[0]};
  return make_loop_step(loop, request.threads,
                        [&node, length = middle.length, epsilon = node.op.as<op::LayerNorm>()->epsilon,
                         &kernels = reduction_kernels()](const StepContext& context, Range rows, std::byte*) {
                          kernels.layer_norm(InRows{context.data(node.inputs[0]), length}.from(rows.begin),
                                             OutRows{context.data(node.outputs[0]), length}.from(rows.begin),
                                             rows.size(), length, context.data(node.input(1)),
                                             context.data(node.input(2)), epsilon);
                        });
}

}  // namespace

std::unique_ptr<Kernel> make_reduce(const Node& node, const Graph& graph) {
  if (!is_float32(node, graph) || node.op.as<op::Reduce>()->kind == op::ReduceKind::kProduct) return nullptr;
  return make_plain_kernel(plan_reduce);
}

std::unique_ptr<Kernel> make_softmax(const Node& node, const Graph& graph) {
  return is_float32(node, graph) ? make_plain_kernel(plan_softmax) : nullptr;
}

std::unique_ptr<Kernel> make_layer_norm(const Node& node, const Graph& graph) {
  return is_float32(node, graph) && node.outputs.size() == 1 ? make_plain_kernel(plan_layer_norm) : nullptr;
}

}  // namespace oarlock::cpu
