#include "core/backends/cpu/operators/product.h"

#include <array>
#include <utility>

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/matrix.h"
#include "core/backends/cpu/operators/broadcast.h"
#include "core/backends/cpu/operators/quantized.h"
#include "core/graph/inference.h"

namespace oarlock::cpu {
namespace {

// The product goes to scratch memory, and a second step adds the residual. The two see values numbered like the
// node's inputs, followed by these.
class BroadcastResidual : public Step {
 public:
  static constexpr ValueId kProduct = kGridInput + 1;
  static constexpr ValueId kOutput = kProduct + 1;

  BroadcastResidual(const Node& node, const Shape& product_shape, std::unique_ptr<Step> product,
                    std::unique_ptr<Step> sum, const Grid& output_grid, size_t output_size)
      : node_(node),
        product_shape_(product_shape),
        product_(std::move(product)),
        sum_(std::move(sum)),
        output_grid_(output_grid),
        output_size_(output_size) {}

  double flops() const override { return product_->flops(); }

  size_t prepare() override {
    ScratchLayout layout;
    layout.add_bytes(std::max(product_->prepare(), sum_->prepare()));
    product_offset_ = layout.add_bytes(byte_size(DType::kFloat32, product_shape_));
    return layout.bytes();
  }

  void run(const StepContext& context) const override {
    std::array<void*, kOutput + 1> addresses{};
    for (size_t input = 0; input < kProduct; ++input) addresses[input] = context.data(node_.input(input));
    addresses[kProduct] = context.scratch + product_offset_;
    addresses[kOutput] = context.data(node_.outputs[0]);
    const StepContext inner{addresses.data(), context.scratch, context.workers};
    product_->run(inner);
    sum_->run(inner);
    const OutRows output{inner.data(kOutput), 0};
    if (output_grid_.step != 0) quantize_kernels().snap(output_grid_, output, output, 1, output_size_);
  }

 private:
  const Node& node_;
  Shape product_shape_;
  std::unique_ptr<Step> product_;
  std::unique_ptr<Step> sum_;
  Grid output_grid_;
  size_t output_size_;
  size_t product_offset_ = 0;
};

Shape shape_without_residual(const StepRequest& request) {
  std::array<Value, 3> values = {Value{{DType::kFloat32, request.input_shape(op::kDataInput)}, {}},
                                 Value{{DType::kFloat32, request.input_shape(op::kWeightInput)}, {}}};
  const auto* quantized = request.node.op.as<QuantizedProduct>();
  infer_types({quantized != nullptr ? quantized->product : request.node.op, {0, 1}, {2}, {}, {}}, values);
  return *values[2].type.shape;
}

class PixelProductStage : public ProductStage {
 protected:
  PixelProductStage(const ProductRequest& request, const PackedMatrices& matrices, size_t depth)
      : ProductStage(request, ImageShape::of(request.data_shape), ImageShape::of(request.output_shape)) {
    info_.flops = 2.0 * static_cast<double>(info_.out.floats()) * static_cast<double>(depth);
    info_.weight_bytes = matrices.bytes();
    info_.least_pixels = 48;
    info_.max_shares = matrices.layout().panels();
    info_.is_pointwise = true;
    info_.treats_images_alike = true;
  }

  Product product_of(const StageCall& call) const {
    return {{call.input_pixels(0)}, call.pixels(), call.output_pixels(), residual(call), activation()};
  }
};

class NarrowPointwiseStage : public PixelProductStage {
 public:
  NarrowPointwiseStage(const ProductRequest& request, const NarrowMatrix& matrix)
      : PixelProductStage(request, matrix.packed(), matrix.depth()), matrix_(matrix) {}

  size_t prepare(size_t max_rows, bool /*is_input_streamed*/) override {
    return matrix_.row_scratch_bytes(max_rows * info_.out.width);
  }

  void run(const StageCall& call) const override {
    const Product product = product_of(call);
    matrix_.multiply(matrix_.encode_rows(product.left.rows, product.rows, grid(call), call.scratch), product,
                     call.share, snaps());
  }

 private:
  const NarrowMatrix& matrix_;
};

class PointwiseStage : public PixelProductStage {
 public:
  PointwiseStage(const ProductRequest& request, const PackedMatrices& matrices, size_t groups)
      : PixelProductStage(request, matrices, matrices.layout().depth()), matrices_(matrices), groups_(groups) {}

  bool may_overwrite(ValueId value) const override {
    return ProductStage::may_overwrite(value) && !(scaling_ && value == scaling_->factors);
  }

  bool take_channel_scaling(const ChannelScaling& scaling) override {
    if (scaling_ || groups_ > 1 || in().image_floats() * sizeof(float) < 2 * matrices_.bytes()) return false;
    scaling_ = scaling;
    info_.inputs[0].value = scaling.image;
    info_.treats_images_alike = false;
    return true;
  }

  size_t prepare(size_t /*max_rows*/, bool /*is_input_streamed*/) override { return scaling_ ? matrices_.bytes() : 0; }

  void begin_image(const StepContext& context, size_t image, std::byte* scratch) const override {
    if (!scaling_) return;
    matrices_.scale_depths(context.data(scaling_->factors) + image * scaling_->image_stride, floats_at(scratch, 0));
  }

  void run(const StageCall& call) const override {
    const MatrixLayout& layout = matrices_.layout();
    Product product = product_of(call);
    if (scaling_) {
      const float* scaled = floats_at(call.scratch, 0);
      return layout.multiply(scaled, scaled + layout.floats(), product, call.share);
    }
    for (size_t group = 0; group < groups_; ++group) {
      matrices_.multiply(group, product, call.share);
      product.left.rows.data += layout.depth();
      product.output.data += layout.columns();
      product.addend = product.addend.from(0, layout.columns());
    }
  }

 private:
  const PackedMatrices& matrices_;
  size_t groups_;
  std::optional<ChannelScaling> scaling_;
};

}  // namespace

std::unique_ptr<Step> ProductKernel::plan(const StepRequest& request) const {
  const Node& node = request.node;
  ProductRequest product{node.inputs[op::kDataInput],
                         node.inputs[op::kWeightInput],
                         node.input(op::kBiasInput),
                         node.input(op::kResidualInput),
                         node.outputs[0],
                         request.input_shape(op::kDataInput),
                         request.input_shape(op::kWeightInput),
                         request.output_shape(),
                         activation_,
                         request.threads,
                         node.input(kGridInput)};
  if (const auto* quantized = node.op.as<QuantizedProduct>()) product.snaps = quantized->snaps;
  if (product.residual == kNoValue) return plan_product(product);
  const Shape& residual_shape = request.input_shape(op::kResidualInput);
  product.output_shape = shape_without_residual(request);
  if (product.output_shape == residual_shape) return plan_product(product);

  product.data = op::kDataInput;
  product.weights = op::kWeightInput;
  product.bias = op::kBiasInput;
  product.residual = kNoValue;
  if (product.grid != kNoValue) product.grid = kGridInput;
  product.output = BroadcastResidual::kProduct;
  product.activation = {};
  const Grid output_grid = std::exchange(product.snaps.after_activation, {});
  std::unique_ptr<Step> sum = plan_broadcast({op::BinaryKind::kAdd,
                                              {BroadcastResidual::kProduct, product.output_shape},
                                              {op::kResidualInput, residual_shape},
                                              {BroadcastResidual::kOutput, request.output_shape()},
                                              activation_},
                                             request.threads);
  return std::make_unique<BroadcastResidual>(node, product.output_shape, plan_product(product), std::move(sum),
                                             output_grid, static_cast<size_t>(request.output_shape().count()));
}

std::optional<ConstantWeights> ConstantWeights::of(const Node& node, const Graph& graph) {
  ConstantWeights constants{graph.values[node.inputs[op::kWeightInput]].constant, {}};
  if (constants.weights.size() == 0 || constants.weights.dtype() != DType::kFloat32) return std::nullopt;
  if (const ValueId bias = node.input(op::kBiasInput); bias != kNoValue) {
    constants.bias = graph.values[bias].constant;
    if (!constants.bias.defined()) return std::nullopt;
  }
  return constants;
}

bool ConstantWeights::are_finite() const { return is_finite({weights.data<float>(), weights.size()}); }

void ProductStage::finish(const StageCall& call, Range channels) const {
  const ElementwiseKernels& kernels = elementwise_kernels();
  const OutRows output = call.output_pixels().from(0, channels.begin);
  const size_t pixels = call.pixels();
  if (has_residual()) {
    kernels.binary(op::BinaryKind::kAdd, {output}, {residual(call).from(0, channels.begin)}, output, pixels,
                   channels.size());
  }
  if (!activation_.is_identity()) kernels.unary(activation_, output, output, pixels, channels.size());
}

std::unique_ptr<Step> plan_pointwise(const ProductRequest& request, const PackedMatrices& matrices, size_t groups) {
  return make_pipeline(std::make_unique<PointwiseStage>(request, matrices, groups), request.threads);
}

std::unique_ptr<Step> plan_pointwise(const ProductRequest& request, const NarrowMatrix& matrix) {
  return make_pipeline(std::make_unique<NarrowPointwiseStage>(request, matrix), request.threads);
}

}  // namespace oarlock::cpu
