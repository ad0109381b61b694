#include "core/backends/cpu/operators/image_window.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/steps.h"

namespace oarlock::cpu {
namespace {

class PoolStage : public Stage {
 public:
  PoolStage(const Node& node, const ImageWindow& window)
      : Stage({{{node.inputs[0], window.in}}, node.outputs[0], window.out}),
        window_(window),
        kind_(node.op.as<op::Pool>()->kind) {
    info_.flops = static_cast<double>(window.out.floats()) * static_cast<double>(window.down.kernel) *
                  static_cast<double>(window.across.kernel);
    info_.can_slice_columns = true;
  }

  Range input_rows(Range rows) const override { return window_.input_rows(rows); }
  Range input_columns(Range columns) const override { return window_.input_columns(columns); }
  size_t prepare(size_t /*max_rows*/, bool /*is_input_streamed*/) override { return window_.row_scratch_bytes(); }

  void run(const StageCall& call) const override {
    for (size_t row = call.rows.begin; row < call.rows.end; ++row) {
      if (window_.is_vast() && call.context.workers.cancelled()) return;
      const auto index = static_cast<ptrdiff_t>(row);
      const WindowAxis::Taps taps = window_.down.taps(index);
      const ptrdiff_t counted = kind_ == op::PoolKind::kAveragePadded ? window_.down.padded_taps(index) : taps.count;
      kernels_.pool(window_.row(call, row, taps), kind_, static_cast<size_t>(counted));
    }
  }

 private:
  const WindowKernels& kernels_ = window_kernels();
  ImageWindow window_;
  op::PoolKind kind_;
};

std::unique_ptr<Step> plan_pool(const StepRequest& request) {
  const ImageWindow window(request.node.op.as<op::Pool>()->window, request.input_shape(0), request.output_shape(),
                           ImageWindow::Line::kRow);
  return make_pipeline(std::make_unique<PoolStage>(request.node, window), request.threads);
}

}  // namespace

std::unique_ptr<Kernel> make_pool(const Node& node, const Graph& graph) {
  if (!is_float32(node, graph) || node.op.as<op::Pool>()->window.rank() > 2 || node.outputs.size() > 1) return nullptr;
  return make_plain_kernel(plan_pool);
}

}  // namespace oarlock::cpu
