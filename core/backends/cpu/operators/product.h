// What Conv, ConvTranspose and MatMul share: their inputs and their epilogue.
#pragma once

#include "core/backends/cpu/stage.h"
#include "core/graph/ops/linear.h"

namespace oarlock::cpu {

// A product whose residual, if it has one, is shaped like its output.
struct ProductRequest {
  ValueId data;
  ValueId weights;
  ValueId bias;
  ValueId residual;
  ValueId output;
  Shape data_shape;
  Shape weight_shape;
  Shape output_shape;
  op::Unary activation;
  int threads;
};

class ProductKernel : public Kernel {
 public:
  // Deals with a residual that broadcasts, so that plan_product() never meets one.
  std::unique_ptr<Step> plan(const StepRequest& request) const final;
  bool has_packed(size_t input) const final {
    return has_packed_weights_ && (input == op::kWeightInput || input == op::kBiasInput);
  }

 protected:
  ProductKernel(const op::Unary& activation, bool has_packed_weights)
      : activation_(activation), has_packed_weights_(has_packed_weights) {}
  virtual std::unique_ptr<Step> plan_product(const ProductRequest& request) const = 0;

 private:
  op::Unary activation_;
  bool has_packed_weights_;
};

// The node's weights and bias, if both are float32 constants or omitted, and the weights are not empty.
struct ConstantWeights {
  Tensor weights;
  Tensor bias;

  static std::optional<ConstantWeights> of(const Node& node, const Graph& graph);
  // Null without a bias.
  const float* bias_from(size_t channel) const { return bias.defined() ? bias.data<float>() + channel : nullptr; }
};

// A stage that ends with a product's epilogue.
class ProductStage : public Stage {
 public:
  ProductStage(const ProductRequest& request, const ImageShape& input, const ImageShape& output)
      : Stage({{{request.data, input}}, request.output, output}),
        residual_(request.residual),
        activation_(request.activation) {}

  bool may_overwrite(ValueId value) const override { return value == residual_ && value != info_.inputs[0].value; }

 protected:
  // The residual from the call's first pixel on, or null.
  InRows residual(const StageCall& call) const {
    return ImageView::of(call.context.data(residual_), info_.out, call.image).pixels(call.rows.begin);
  }
  bool has_residual() const { return residual_ != kNoValue; }
  const op::Unary& activation() const { return activation_; }
  // For kernels that cannot add the residual themselves: adds it to the call's output, then applies the activation.
  void finish(const StageCall& call) const;

 private:
  ValueId residual_;
  op::Unary activation_;
};

class PackedMatrices;

// Multiplies each pixel's channels by the matrices, one for each group of channels.
std::unique_ptr<Step> plan_pointwise(const ProductRequest& request, const PackedMatrices& matrices, size_t groups);

}  // namespace oarlock::cpu
