// Offers products and convolutions to NVIDIA's libraries. The module decides, before anything is added to the plan.
#include "core/backends/cuda/lowering.h"
#include "core/graph/ops/linear.h"

namespace oarlock::cuda {

bool lower_to_product(Lowering& lowering, const ProductOperands& operands, const op::Unary& activation, int images,
                      bool has_kernel) {
  const Shape& shape = operands.result;
  const DType type = operand_type(lowering.math());
  const bool has_residual = lowering.has_input(op::kResidualInput);
  const bool residual_fits = has_residual && lowering.input_shape(op::kResidualInput) == shape;
  const bool is_final = activation.is_identity() && residual_fits == has_residual;
  const DType result_type = is_final ? lowering.result_type(true) : type;
  // A result that is wider than the operands is sure to be supported only without an epilogue.
  const bool fuses = result_type == type;
  const int outputs = static_cast<int>(shape.back());
  const int rows = static_cast<int>(shape.count()) / outputs / operands.groups;
  const Product product = {lowering.math(),
                           result_type,
                           operands.groups,
                           rows,
                           operands.input.size(-1),
                           outputs,
                           fuses && lowering.has_input(op::kBiasInput),
                           fuses && residual_fits};
  Request request = {{.kind = Step::kProduct, .product = product}, images, has_kernel};
  if (!lowering.offer(request)) return false;
  const View bias = lowering.input(op::kBiasInput);
  const View residual = lowering.input(op::kResidualInput);
  const View result = lowering.temporary(result_type, shape);
  lowering.add(request.step, {result, lowering.dense(operands.input, type), lowering.stored(operands.weights, type),
                              product.has_bias ? lowering.stored(bias, type) : View(),
                              product.has_residual ? lowering.dense(residual, type) : View()});
  finish_product(lowering, result, product.has_bias ? View() : bias, product.has_residual ? View() : residual,
                 activation);
  return true;
}

bool lower_to_library(Lowering& lowering, const ConvolutionLayer& layer) {
  const Shape& input = lowering.input_shape(op::kDataInput);
  const Shape& weights = lowering.input_shape(op::kWeightInput);
  const int rank = layer.window.rank();
  const int groups = static_cast<int>(layer.groups);
  Convolution convolution = {lowering.math(),
                             layer.transposed,
                             static_cast<int>(input[0]),
                             groups,
                             static_cast<int>(weights[1]),
                             static_cast<int>(weights[0]) / groups,
                             std::max(rank, 2),
                             {kUnitAxis}};
  bool is_pointwise = groups == 1 && !layer.transposed;
  Dims channels_last = {0};
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = convolution.axes[convolution.rank - rank + i] = to_axis(layer.window, layer.placement, input, i);
    if (layer.transposed) std::swap(axis.input, axis.output);
    is_pointwise &= axis.kernel == 1 && axis.stride == 1 && axis.pad == 0 && axis.input == axis.output;
    channels_last.push_back(i + 2);
  }
  channels_last.push_back(1);
  const Shape shape = image_shape(input, layer.placement.output, layer.transposed ? groups * weights[1] : weights[0]);
  const bool has_kernel = fits(layer.window);
  if (is_pointwise) {
    return lower_to_product(lowering, {lowering.input(op::kDataInput), lowering.input(op::kWeightInput), 1, shape},
                            layer.activation, convolution.images, has_kernel);
  }
  Request request = {{.kind = Step::kConvolution, .convolution = convolution}, convolution.images, has_kernel};
  if (!lowering.offer(request)) return false;
  const DType type = operand_type(convolution.math);
  const View result = lowering.temporary(type, shape);
  lowering.add(request.step, {result, lowering.dense(lowering.input(op::kDataInput), type),
                              lowering.stored(lowering.input(op::kWeightInput).permuted(channels_last), type)});
  finish_product(lowering, result, lowering.input(op::kBiasInput), lowering.input(op::kResidualInput),
                 layer.activation);
  return true;
}

}  // namespace oarlock::cuda
