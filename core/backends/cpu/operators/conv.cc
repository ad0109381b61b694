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

// A row for each output channel. Taps go outside channels, the order in which a patch lies in memory, and each tap's
// channels are padded with zeros to `pixel`.
Tensor in_patch_order(const Tensor& weights, size_t pixel) {
  const Shape& shape = weights.shape();
  const size_t columns = size_at(shape, 0);
  const size_t channels = size_at(shape, 1);
  const size_t taps = size_between(shape, 2, shape.rank());
  if (pixel == channels && (taps == 1 || channels == 1)) return weights;
  Tensor ordered = make_floats(checked_product(columns, taps, pixel));
  if (pixel != channels) std::fill_n(ordered.data<float>(), ordered.size(), 0.0F);
  const MovementKernels& movement = movement_kernels();
  for (size_t column = 0; column < columns; ++column) {
    movement.transpose({weights.data<float>() + column * channels * taps, taps},
                       {ordered.data<float>() + column * taps * pixel, pixel}, channels, taps);
  }
  return ordered;
}

PackedMatrices pack_weights(const ConstantWeights& constants, size_t groups, bool is_planar) {
  const Shape& shape = constants.weights.shape();
  const size_t columns = size_at(shape, 0) / groups;
  const size_t channels = size_at(shape, 1);
  // A fourth channel of zeros lets a narrow panel be folded.
  const size_t pixel =
      is_planar && channels == 3 && columns <= gemm_kernels().lanes / 2 && gemm_kernels().can_fold ? 4 : channels;
  const size_t depth = pixel * size_between(shape, 2, shape.rank());
  const Tensor ordered = in_patch_order(constants.weights, pixel);
  PackedMatrices matrices({depth, columns, pixel}, groups);
  for (size_t group = 0; group < groups; ++group) {
    matrices.pack(group, {{ordered.data<float>() + group * columns * depth, depth}, true},
                  constants.bias_from(group * columns));
  }
  return matrices;
}

NarrowMatrix pack_narrow_weights(const ConstantWeights& constants, const Narrowing& narrowing, bool is_planar) {
  const Shape& shape = constants.weights.shape();
  const size_t taps = size_between(shape, 2, shape.rank());
  const size_t channels = size_at(shape, 1);
  const size_t pixel = taps == 1 && !is_planar ? channels : round_up(channels, narrowing.values_per_word());
  const Tensor ordered = in_patch_order(constants.weights, pixel);
  return {narrowing,
          {{ordered.data<float>(), taps * pixel}, true},
          taps * pixel,
          size_at(shape, 0),
          constants.bias_from(0)};
}

bool suits_winograd(const op::Window& window) {
  return window.kernel == Dims{3, 3} && window.strides == Dims{1, 1} && window.dilations == Dims{1, 1};
}

bool keeps_pixels(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.input == axis.output;
}

class DenseConv : public ProductKernel {
 public:
  DenseConv(const op::Conv& conv, const ConstantWeights& constants, bool is_planar, const Narrowing& narrowing)
      : ProductKernel(conv.activation, true),
        window_(conv.window),
        groups_(static_cast<size_t>(conv.groups)),
        is_planar_(is_planar),
        bias_(constants.bias) {
    if (narrowing.is_narrow()) narrow_.emplace(pack_narrow_weights(constants, narrowing, is_planar));
    // On a large image, Winograd in float32 beats two values to a word, though not four.
    if (!narrow_ || (narrow_->values_per_word() == 2 && !narrow_->is_exact() && suits_winograd(window_))) {
      matrices_.emplace(pack_weights(constants, groups_, is_planar));
    }
    if (is_planar && !narrow_) stem_ = stem_weights(window_, constants);
  }

  std::string_view backend() const override { return backend_of(narrow_ ? narrow_->precision() : Precision::kFloat32); }

 private:
  std::unique_ptr<Step> plan_product(const ProductRequest& request) const override {
    const ImageWindow window(window_, is_planar_ ? to_channels_last(request.data_shape) : request.data_shape,
                             request.output_shape, ImageWindow::Line::kColumn);
    if (!is_planar_ && keeps_pixels(window.down) && keeps_pixels(window.across)) {
      return narrow_ ? plan_pointwise(request, *narrow_) : plan_pointwise(request, *matrices_, groups_);
    }
    if (matrices_ && !is_planar_ && groups_ == 1 && is_winograd_faster(window, narrow_ ? 1.6 : 1)) {
      return make_pipeline(make_winograd_conv(request, window, winograd_weights()), request.threads);
    }
    if (!narrow_ && !is_planar_ && groups_ == 1 && is_tap_conv_faster(window) && has_finite_weights()) {
      return make_pipeline(make_tap_conv(request, window, *matrices_, bias_), request.threads);
    }
    if (stem_.defined() && request.residual == kNoValue && window.out.width >= gemm_kernels().lanes) {
      return make_pipeline(make_stem_conv(request, window, stem_), request.threads);
    }
    if (narrow_) return make_pipeline(make_direct_conv(request, window, *narrow_, is_planar_), request.threads);
    return make_pipeline(make_direct_conv(request, window, *matrices_, groups_, is_planar_), request.threads);
  }

  // They are four times the size of the weights and only large images gain, so they wait until one comes.
  const WinogradWeights& winograd_weights() const {
    const std::scoped_lock lock(mutex_);
    if (!winograd_) winograd_.emplace(*matrices_, bias_);
    return *winograd_;
  }

  bool has_finite_weights() const {
    const std::scoped_lock lock(mutex_);
    if (!is_finite_) is_finite_ = matrices_->are_finite();
    return *is_finite_;
  }

  op::Window window_;
  size_t groups_;
  bool is_planar_;
  std::optional<PackedMatrices> matrices_;
  std::optional<NarrowMatrix> narrow_;
  Tensor stem_;
  Tensor bias_;
  mutable std::mutex mutex_;
  mutable std::optional<WinogradWeights> winograd_;
  mutable std::optional<bool> is_finite_;
};

std::unique_ptr<ProductKernel> make_packed(const op::Conv& conv, const ConstantWeights& constants, bool is_planar,
                                           const Narrowing& narrowing) {
  const Shape& shape = constants.weights.shape();
  const Narrowing fitted =
      conv.groups == 1 ? narrowing.fitted_to(size_between(shape, 2, shape.rank()), size_at(shape, 1), size_at(shape, 0))
                       : Narrowing{};
  // The depthwise kernel skips products with padding, which are NaN if the weight is not finite.
  if (!fitted.is_narrow() && !is_planar && shape[0] == conv.groups && shape[1] == 1 && constants.are_finite()) {
    return make_depthwise(conv, constants);
  }
  return std::make_unique<DenseConv>(conv, constants, is_planar, fitted);
}

// Weights that a run computes, as a tracker's template or a modulated layer's are. Each run packs and plans anew.
class ConvOfVariables : public ProductKernel {
 public:
  explicit ConvOfVariables(const op::Conv& conv) : ProductKernel(conv.activation, false), conv_(conv) {}

 private:
  class PackingStep : public Step {
   public:
    PackingStep(const op::Conv& conv, const ProductRequest& request) : conv_(conv), request_(request) {}

    double flops() const override {
      const Shape& weights = request_.weight_shape;
      return 2 * static_cast<double>(request_.output_shape.count()) *
             static_cast<double>(weights.count(1, weights.rank()));
    }

    void run(const StepContext& context) const override {
      ConstantWeights given{{DType::kFloat32, request_.weight_shape, context.data(request_.weights)}, {}};
      if (float* bias = context.data(request_.bias)) given.bias = {DType::kFloat32, {request_.weight_shape[0]}, bias};
      const std::unique_ptr<ProductKernel> kernel = make_packed(conv_, given, false, {});
      const std::unique_ptr<Step> step = kernel->plan_product(request_);
      const Tensor scratch = make_floats(ceil_div(step->prepare(), sizeof(float)));
      step->run({context.addresses, scratch.data<std::byte>(), context.workers});
    }

   private:
    const op::Conv& conv_;
    ProductRequest request_;
  };

  std::unique_ptr<Step> plan_product(const ProductRequest& request) const override {
    return std::make_unique<PackingStep>(conv_, request);
  }

  op::Conv conv_;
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

std::unique_ptr<Kernel> make_conv(const Node& node, const Graph& graph, const Narrowing& narrowing) {
  const auto* planar = node.op.as<PlanarConv>();
  const op::Conv& conv = planar != nullptr ? planar->conv : *node.op.as<op::Conv>();
  const std::optional<ConstantWeights> constants = ConstantWeights::of(node, graph);
  if (conv.window.rank() > 2 || !is_float32(node, graph)) return nullptr;
  if (!constants) return std::make_unique<ConvOfVariables>(conv);
  return make_packed(conv, *constants, planar != nullptr, narrowing);
}

}  // namespace oarlock::cpu
