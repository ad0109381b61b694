#include "core/backends/cpu/kernels/elementwise.h"

#include "core/backends/cpu/operators/broadcast.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/stage.h"
#include "core/backends/cpu/steps.h"
#include "core/backends/cpu/strided_loop.h"

namespace oarlock::cpu {
namespace {

class UnaryStage : public Stage {
 public:
  UnaryStage(const StepRequest& request, const ImageShape& shape)
      : Stage({{{request.node.inputs[0], shape}}, request.node.outputs[0], shape}),
        unary_(*request.node.op.as<op::Unary>()) {
    info_.flops = static_cast<double>(shape.floats());
    info_.is_pointwise = true;
    info_.treats_images_alike = true;
  }

  bool may_overwrite(ValueId /*value*/) const override { return true; }

  void run(const StageCall& call) const override {
    kernels_.unary(unary_, call.input_pixels(0), call.output_pixels(), call.pixels(), info_.out.channels);
  }

 private:
  const ElementwiseKernels& kernels_ = elementwise_kernels();
  op::Unary unary_;
};

// A binary operator whose inputs vary with every element, with the channel, with the pixel, or not at all.
class BinaryStage : public Stage {
 public:
  struct Input {
    ValueId value;
    size_t image_stride;
    size_t pixel_stride;
    bool is_splat;
    bool is_whole;  // Shaped like the output.
  };

  static std::optional<Input> classify(const Broadcast::Argument& argument, const Shape& output) {
    Shape shape = argument.shape;
    while (shape.rank() < output.rank()) shape.insert(0, 1);
    const ImageShape own = ImageShape::of(shape);
    const ImageShape full = ImageShape::of(output);
    const bool has_pixels = own.height == full.height && own.width == full.width;
    if (!has_pixels && own.height * own.width != 1) return std::nullopt;
    return Input{argument.value, own.images == 1 ? 0 : own.image_floats(), has_pixels ? own.channels : 0,
                 own.channels != full.channels, own == full};
  }

  BinaryStage(const Broadcast& broadcast, const Input& a, const Input& b)
      : Stage({{}, broadcast.output.value, ImageShape::of(broadcast.output.shape)}),
        kind_(broadcast.kind),
        a_(a),
        b_(b) {
    if (a.is_whole) info_.inputs.push_back({a.value, info_.out});
    if (b.is_whole) info_.inputs.push_back({b.value, info_.out});
    info_.flops = static_cast<double>(info_.out.floats());
    info_.is_pointwise = true;
  }

  bool may_overwrite(ValueId value) const override { return (value == a_.value ? a_ : b_).is_whole; }

  std::optional<ChannelScaling> as_channel_scaling() const override {
    const Input& factors = a_.is_whole ? b_ : a_;
    if (kind_ != op::BinaryKind::kMul || factors.pixel_stride != 0 || factors.is_splat) return std::nullopt;
    return ChannelScaling{info_.inputs[0].value, factors.value, factors.image_stride};
  }

  void run(const StageCall& call) const override {
    kernels_.binary(kind_, operand(call, a_, 0), operand(call, b_, info_.inputs.size() - 1), call.output_pixels(),
                    call.pixels(), info_.out.channels);
  }

 private:
  Operand operand(const StageCall& call, const Input& input, size_t slot) const {
    if (input.is_whole) return {call.input_pixels(slot)};
    const InRows pixels{call.context.data(input.value) + call.image * input.image_stride, input.pixel_stride};
    return {pixels.from(call.rows.begin * info_.out.width + call.columns.begin), input.is_splat};
  }

  const ElementwiseKernels& kernels_ = elementwise_kernels();
  op::BinaryKind kind_;
  Input a_;
  Input b_;
};

std::unique_ptr<Step> plan_unary(const StepRequest& request) {
  return make_pipeline(std::make_unique<UnaryStage>(request, ImageShape::of(request.output_shape())), request.threads);
}

std::unique_ptr<Step> plan_binary(const StepRequest& request) {
  const Node& node = request.node;
  const Broadcast broadcast{node.op.as<op::Binary>()->kind,
                            {node.inputs[0], request.input_shape(0)},
                            {node.inputs[1], request.input_shape(1)},
                            {node.outputs[0], request.output_shape()}};
  const auto a = BinaryStage::classify(broadcast.a, broadcast.output.shape);
  const auto b = BinaryStage::classify(broadcast.b, broadcast.output.shape);
  if (!a || !b || (!a->is_whole && !b->is_whole)) return plan_broadcast(broadcast, request.threads);
  return make_pipeline(std::make_unique<BinaryStage>(broadcast, *a, *b), request.threads);
}

}  // namespace

std::unique_ptr<Step> plan_broadcast(const Broadcast& broadcast, int threads) {
  const Shape& shape = broadcast.output.shape;
  const StridedLoop<3> walk(shape, {broadcast_strides(broadcast.a.shape, shape),
                                    broadcast_strides(broadcast.b.shape, shape), shape.strides()});
  const auto size = static_cast<double>(shape.count());
  const ValueId overwritable = broadcast.a.shape == shape ? broadcast.a.value : kNoValue;
  return make_loop_step(
      {.items = walk.total_rows(), .flops = size, .moved = 2 * size, .overwritable = overwritable}, threads,
      [broadcast, walk, &kernels = elementwise_kernels()](const StepContext& context, Range range, std::byte*) {
        walk.for_each(range, [&](const StridedLoop<3>::Offsets& offsets, size_t rows) {
          const auto rows_of = [&](size_t tensor, ValueId value) {
            return OutRows{context.data(value) + offsets[tensor], static_cast<size_t>(walk.row_stride(tensor))};
          };
          const OutRows output = rows_of(2, broadcast.output.value);
          kernels.binary(broadcast.kind, {rows_of(0, broadcast.a.value), walk.column_stride(0) == 0},
                         {rows_of(1, broadcast.b.value), walk.column_stride(1) == 0}, output, rows, walk.columns());
          if (broadcast.activation.is_identity()) return;
          kernels.unary(broadcast.activation, output, output, rows, walk.columns());
        });
      });
}

std::unique_ptr<Kernel> make_unary(const Node& node, const Graph& graph) {
  if (graph.values[node.outputs[0]].type.dtype == DType::kBool) return make_boolean(node, graph);
  if (!is_float32(node, graph) || !elementwise_kernels().has_unary(node.op.as<op::Unary>()->kind)) return nullptr;
  return make_plain_kernel(plan_unary);
}

std::unique_ptr<Kernel> make_binary(const Node& node, const Graph& graph) {
  if (graph.values[node.outputs[0]].type.dtype == DType::kBool) return make_boolean(node, graph);
  if (!is_float32(node, graph) || !elementwise_kernels().has_binary(node.op.as<op::Binary>()->kind)) return nullptr;
  return make_plain_kernel(plan_binary);
}

}  // namespace oarlock::cpu
