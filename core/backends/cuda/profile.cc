#include "core/backends/cuda/profile.h"

#include "core/base/text.h"

namespace oarlock::cuda {
namespace {

double products_of(const Window& window, double per_tap) { return per_tap * window.pixels() * window.taps(); }

double products_of(const Step& step) {
  switch (step.kind) {
    case Step::kGemm:
      return products_of(step.gemm.window, 1.0 * step.gemm.groups * step.gemm.channels * step.gemm.outputs);
    case Step::kGemmPair: {
      const GemmPair& pair = step.gemm_pair;
      return products_of(pair.gemm.window, 1.0 * (pair.gemm.channels + pair.shortcut.channels) * pair.gemm.outputs);
    }
    case Step::kStem:
      return products_of(step.stem.window, 1.0 * step.stem.channels * step.stem.outputs);
    case Step::kDepthwise:
      return products_of(step.depthwise.window, step.depthwise.channels);
    case Step::kExpandDepthwise: {
      const Depthwise& depthwise = step.expand_depthwise.depthwise;
      const Window& window = depthwise.window;
      return products_of(window, depthwise.channels) + 1.0 * window.images * window.y.input * window.x.input *
                                                           step.expand_depthwise.channels * depthwise.channels;
    }
    case Step::kAttention: {
      const Attention& a = step.attention;
      return 1.0 * a.batch * a.heads * a.queries * a.keys * (a.depth + a.value_depth);
    }
    case Step::kProduct:
      return 1.0 * step.product.groups * step.product.rows * step.product.depth * step.product.outputs;
    case Step::kConvolution:
      return step.convolution.multiplications();
    default:
      return 0;
  }
}

}  // namespace

StepReport report_step(const Graph& graph, const Plan& plan, size_t index, double seconds) {
  const PlannedStep& step = plan.steps[index];
  const Node& node = graph.nodes[step.node];
  StepReport report = {node.name, std::string(step.label.empty() ? node.op.name() : step.label), "cuda"};
  if (step.step.call != nullptr) report.backend += step.step.kind == Step::kConvolution ? " cudnn" : " cublaslt";
  const auto add_shape = [&](ValueId id) {
    if (id != kNoValue && plan.values[id].type.shape) report.shapes += concat(*plan.values[id].type.shape, ' ');
  };
  add_shape(node.input(0));
  report.shapes += "-> ";
  add_shape(node.outputs[0]);
  report.shapes.pop_back();
  report.seconds = seconds;
  report.flops = 2 * products_of(step.step);
  for (const Place& place : step.places) {
    if (place.buffer != kNoBuffer) report.bytes += static_cast<double>(plan.buffers[place.buffer].bytes);
  }
  return report;
}

}  // namespace oarlock::cuda
