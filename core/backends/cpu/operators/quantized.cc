#include "core/backends/cpu/operators/quantized.h"

#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/operators/product.h"
#include "core/backends/cpu/steps.h"
#include "core/graph/inference.h"

namespace oarlock::cpu {
namespace {

class SnapStage : public Stage {
 public:
  SnapStage(const Node& node, const ImageShape& shape)
      : Stage({{{node.inputs[0], shape}}, node.outputs[0], shape}), grid_(node.inputs[1]) {
    info_.flops = static_cast<double>(shape.floats());
    info_.is_pointwise = true;
    info_.treats_images_alike = true;
  }

  bool may_overwrite(ValueId value) const override { return value != grid_; }

  void run(const StageCall& call) const override {
    kernels_.snap(grid_at(call.context.data(grid_)), call.input_pixels(0), call.output_pixels(), call.pixels(),
                  info_.out.channels);
  }

 private:
  const QuantizeKernels& kernels_ = quantize_kernels();
  ValueId grid_;
};

std::unique_ptr<Step> plan_snap(const StepRequest& request) {
  return make_pipeline(std::make_unique<SnapStage>(request.node, ImageShape::of(request.output_shape())),
                       request.threads);
}

}  // namespace

void Snap::infer(Inference& inference) const { inference.set_output(0, inference.input(0)); }

std::unique_ptr<Kernel> make_snap(const Node& /*node*/, const Graph& /*graph*/) { return make_plain_kernel(plan_snap); }

std::unique_ptr<Kernel> make_quantized_product(const Node& node, const Graph& graph) {
  const auto& quantized = *node.op.as<QuantizedProduct>();
  const Node product{quantized.product, node.inputs, node.outputs, node.name, {}};
  const Narrowing narrowing{Precision::kInt8, &quantized.weight_steps};
  return product.op.is<op::MatMul>() ? make_matmul(product, graph, narrowing) : make_conv(product, graph, narrowing);
}

}  // namespace oarlock::cpu
