#include "core/backends/cpu/operators/conv.h"

#include <array>
#include <mutex>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/steps.h"
#include "core/graph/inference.h"

namespace oarlock::cpu {
namespace {

Shape to_channels_last(Shape shape) {
  if (shape.rank() > 2) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

PackedMatrices pack_weights(const ConstantWeights& constants, size_t groups, bool is_planar) {
  const Shape& shape = constants.weights.shape();
  const size_t columns = size_at(shape, 0) / groups;
  const size_t channels = size_at(shape, 1);
  const size_t taps = size_between(shape, 2, shape.rank());
  // A fourth channel of zeros lets a narrow panel be folded.
  const size_t pixel =
      is_planar && channels == 3 && columns <= gemm_kernels().lanes / 2 && gemm_kernels().can_fold ? 4 : channels;
  const size_t depth = pixel * taps;
  Tensor ordered = constants.weights;
  if (pixel != channels || (taps > 1 && channels > 1)) {
    // Taps go outside channels, the order in which a patch lies in memory.
    ordered = make_floats(groups * columns * depth);
    if (pixel != channels) std::fill_n(ordered.data<float>(), ordered.size(), 0.0F);
    const MovementKernels& movement = movement_kernels();
    for (size_t column = 0; column < groups * columns; ++column) {
      movement.transpose({constants.weights.data<float>() + column * channels * taps, taps},
                         {ordered.data<float>() + column * depth, pixel}, channels, taps);
    }
  }
  PackedMatrices matrices({depth, columns, pixel}, groups);
  for (size_t group = 0; group < groups; ++group) {
    matrices.pack(group, {{ordered.data<float>() + group * columns * depth, depth}, true},
                  constants.bias_from(group * columns));
  }
  return matrices;
}

bool keeps_pixels(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.input == axis.output;
}

class DenseConv : public ProductKernel {
 public:
  DenseConv(const op::Conv& conv, const ConstantWeights& constants, bool is_planar)
      : ProductKernel(conv.activation, true),
        window_(conv.window),
        groups_(static_cast<size_t>(conv.groups)),
        is_planar_(is_planar),
        matrices_(pack_weights(constants, groups_, is_planar)),
        bias_(constants.bias) {}

 private:
  std::unique_ptr<Step> plan_product(const ProductRequest& request) const override {
    const ImageWindow window(window_, is_planar_ ? to_channels_last(request.data_shape) : request.data_shape,
                             request.output_shape, ImageWindow::Line::kColumn);
    if (!is_planar_ && keeps_pixels(window.down) && keeps_pixels(window.across)) {
      return plan_pointwise(request, matrices_, groups_);
    }
    if (!is_planar_ && groups_ == 1 && is_winograd_faster(window)) {
      return make_pipeline(make_winograd_conv(request, window, winograd_weights()), request.threads);
    }
    return make_pipeline(make_direct_conv(request, window, matrices_, groups_, is_planar_), request.threads);
  }

  // They are four times the size of the weights and only large images gain, so they wait until one comes.
  const WinogradWeights& winograd_weights() const {
    const std::scoped_lock lock(mutex_);
    if (!winograd_) winograd_.emplace(matrices_, bias_);
    return *winograd_;
  }

  op::Window window_;
  size_t groups_;
  bool is_planar_;
  PackedMatrices matrices_;
  Tensor bias_;
  mutable std::mutex mutex_;
  mutable std::optional<WinogradWeights> winograd_;
};

}  // namespace

void PlanarConv::infer(Inference& inference) const {
  std::array<Value, op::kResidualInput + 2> values;
  Node node{conv, {}, {op::kResidualInput + 1}, {}, {}};
  for (ValueId input = 0; input <= op::kResidualInput; ++input) {
    node.inputs.push_back(inference.has_input(input) ? input : kNoValue);
    if (inference.has_input(input)) values[input].type = inference.input(input);
  }
  if (std::optional<Shape>& shape = values[op::kDataInput].type.shape) shape = to_channels_last(*shape);
  Inference inner(node, values);
  conv.infer(inner);
  inference.set_output(0, values.back().type);
}

std::unique_ptr<Kernel> make_conv(const Node& node, const Graph& graph) {
  const auto* planar = node.op.as<PlanarConv>();
  const op::Conv& conv = planar != nullptr ? planar->conv : *node.op.as<op::Conv>();
  const std::optional<ConstantWeights> constants = ConstantWeights::of(node, graph);
  if (!constants || conv.window.rank() > 2) return nullptr;
  const Shape& shape = constants->weights.shape();
  if (planar == nullptr && shape[0] == conv.groups && shape[1] == 1) return make_depthwise(conv, *constants);
  return std::make_unique<DenseConv>(conv, *constants, planar != nullptr);
}

}  // namespace oarlock::cpu
