// What Conv, ConvTranspose and MatMul share: their inputs and their epilogue.
#pragma once

#include "core/backends/cpu/narrow_matrix.h"
#include "core/backends/cpu/stage.h"
#include "core/graph/ops/linear.h"

namespace oarlock::cpu {

// Only a QuantizedProduct has it: the grid that its data is rounded to.
constexpr size_t kGridInput = 4;

// A grid that is a value of the graph is three floats.
inline Grid grid_at(const float* floats) { return {floats[0], floats[1], floats[2]}; }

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
  ValueId grid = kNoValue;
  Snaps snaps = {};
};

class ProductKernel : public Kernel {
 public:
  // Deals with a residual that broadcasts, so that plan_product() never meets one.
  std::unique_ptr<Step> plan(const StepRequest& request) const final;
  bool has_packed(size_t input) const final {
    return has_packed_weights_ && (input == op::kWeightInput || input == op::kBiasInput);
  }
  virtual std::unique_ptr<Step> plan_product(const ProductRequest& request) const = 0;

 protected:
  ProductKernel(const op::Unary& activation, bool has_packed_weights)
      : activation_(activation), has_packed_weights_(has_packed_weights) {}

 private:
  op::Unary activation_;
  bool has_packed_weights_;
};

// The node's weights and bias, if both are float32 constants or omitted, and the weights are not empty.
struct ConstantWeights {
  Tensor weights;
  Tensor bias;

  static std::optional<ConstantWeights> of(const Node& node, const Graph& graph);
  // With a stored row for each entry of the first axis.
  MatrixSource as_matrix(bool is_transposed) const {
    return {{weights.data<float>(), weights.size() / static_cast<size_t>(weights.shape()[0])}, is_transposed};
  }
  bool are_finite() const;
  // Null without a bias.
  const float* bias_from(size_t channel) const { return bias.defined() ? bias.data<float>() + channel : nullptr; }
};

// A stage that ends with a product's epilogue.
class ProductStage : public Stage {
 public:
  ProductStage(const ProductRequest& request, const ImageShape& input, const ImageShape& output)
      : Stage({{{request.data, input}}, request.output, output}),
        grid_(request.grid),
        snaps_(request.snaps),
        activation_(request.activation) {
    if (request.residual != kNoValue) info_.inputs.push_back({request.residual, output, true, true});
  }

  bool may_overwrite(ValueId value) const override {
    return has_residual() && value == info_.inputs[1].value && value != info_.inputs[0].value;
  }

 protected:
  // The residual from the call's first pixel on, or null.
  InRows residual(const StageCall& call) const { return has_residual() ? call.input_pixels(1) : OutRows{}; }
  std::optional<Grid> grid(const StageCall& call) const {
    return grid_ == kNoValue ? std::nullopt : std::optional(grid_at(call.context.data(grid_)));
  }
  const Snaps& snaps() const { return snaps_; }
  bool has_residual() const { return info_.inputs.size() > 1; }
  const op::Unary& activation() const { return activation_; }
  // For kernels that cannot add the residual themselves: adds it to the call's output, then applies the activation.
  void finish(const StageCall& call, Range channels) const;
  void finish(const StageCall& call) const { finish(call, {0, info_.out.channels}); }

 private:
  ValueId grid_;
  Snaps snaps_;
  op::Unary activation_;
};

// Multiplies each pixel's channels by the matrices, one for each group of channels.
std::unique_ptr<Step> plan_pointwise(const ProductRequest& request, const PackedMatrices& matrices, size_t groups);
std::unique_ptr<Step> plan_pointwise(const ProductRequest& request, const NarrowMatrix& matrix);

}  // namespace oarlock::cpu
