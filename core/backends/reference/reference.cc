#include "core/backends/reference/reference.h"

#include <array>
#include <numeric>

#include "core/backends/reference/kernel.h"
#include "core/graph/inference.h"

namespace oarlock::reference {
namespace {

constexpr std::array kFamilies = {
    movement_kernels, elementwise_kernels, reduction_kernels, linear_kernels,   image_kernels,
    sequence_kernels, beam_search_kernels, detection_kernels, indexing_kernels, search_kernels,
    numeric_kernels,  list_kernels,        recurrent_kernels, sampling_kernels,
};

const Kernel& find_kernel(const Op& op) {
  for (const auto family : kFamilies) {
    for (const Kernel& kernel : family()) {
      if (kernel.kind == &op.kind()) return kernel;
    }
  }
  fail(ErrorCode::kInternal, "the reference back end has no kernel for ", op.name());
}

}  // namespace

std::vector<Tensor> compute(const Op& op, std::span<const Tensor> inputs, size_t output_count) {
  // The shape rule sees a copy of the node that numbers its own values from zero.
  Node node{op, std::vector<ValueId>(inputs.size(), kNoValue), std::vector<ValueId>(output_count)};
  std::vector<Value> values(inputs.size() + output_count);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) continue;
    node.inputs[i] = static_cast<ValueId>(i);
    values[i].type = TensorType::of(inputs[i]);
    values[i].constant = inputs[i];
  }
  std::iota(node.outputs.begin(), node.outputs.end(), static_cast<ValueId>(inputs.size()));
  Inference inference(node, values);
  op.infer(inference);

  if (op.kind().is_view) return {inputs[0].reshaped(*inference.output(0).shape)};
  std::vector<Tensor> outputs(output_count);
  bool has_work = false;
  for (size_t i = 0; i < output_count; ++i) {
    const TensorType& type = inference.output(i);
    if (type.is_known()) outputs[i] = Tensor(type.dtype, *type.shape);
    has_work |= !type.is_known() || outputs[i].size() > 0;
  }
  values.clear();  // Its copies would count as sharing the inputs.
  if (has_work) find_kernel(op).run(op, {inputs, outputs});
  return outputs;
}

std::vector<Tensor> evaluate(const Node& node, std::span<const Tensor> inputs) {
  return compute(node.op, inputs, node.outputs.size());
}

Tensor compute(const Op& op, std::initializer_list<Tensor> inputs) {
  return std::move(compute(op, {inputs.begin(), inputs.size()}, 1)[0]);
}

}  // namespace oarlock::reference
