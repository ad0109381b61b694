#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/operators/conv.h"
#include "core/backends/cpu/steps.h"

namespace oarlock::cpu {
namespace {

class DepthwiseStage : public ProductStage {
 public:
  DepthwiseStage(const ProductRequest& request, const ImageWindow& window, const Tensor& blocks)
      : ProductStage(request, window.in, window.out), window_(window), blocks_(blocks) {
    info_.flops = 2.0 * static_cast<double>(window.out.floats()) * static_cast<double>(blocks.shape()[1] - 1);
    info_.weight_bytes = blocks.bytes();
    info_.can_slice_columns = !has_residual();
    if (window.down.stride == 1 && window.down.dilation == 1 && window.down.kernel > 1 &&
        kernels_.can_pair(window.across, window.out.width, window.out.channels)) {
      info_.row_multiple = 2;
    }
  }

  Range input_rows(Range rows) const override { return window_.input_rows(rows); }
  Range input_columns(Range columns) const override { return window_.input_columns(columns); }
  size_t prepare(size_t /*max_rows*/, bool /*is_input_streamed*/) override { return window_.row_scratch_bytes(); }
  bool may_overwrite(ValueId /*value*/) const override { return false; }

  void run(const StageCall& call) const override {
    const bool can_pair =
        info_.row_multiple == 2 && kernels_.can_pair(window_.across, call.columns.size(), info_.out.channels);
    for (size_t row = call.rows.begin; row < call.rows.end; ++row) {
      if (window_.is_vast() && call.context.workers.cancelled()) return;
      WindowAxis::Taps taps = window_.down.taps(static_cast<ptrdiff_t>(row));
      DepthwiseFilter filter{blocks_.data<float>(), block_stride_,
                             static_cast<size_t>(taps.first * window_.across.kernel),
                             has_residual() ? op::Unary{} : activation()};
      const bool is_pair = can_pair && row + 1 < call.rows.end && taps.count > 0;
      if (is_pair) {
        filter.second_row = call.output.row_stride;
        filter.has_top_row = taps.first == 0;
        filter.has_bottom_row = taps.start + taps.count < window_.down.input;
        taps.count += filter.has_bottom_row ? 1 : 0;
      }
      kernels_.depthwise(window_.row(call, row, taps), filter);
      row += is_pair ? 1 : 0;
    }
    if (has_residual()) finish(call);
  }

 private:
  const WindowKernels& kernels_ = window_kernels();
  ImageWindow window_;
  const Tensor& blocks_;
  size_t block_stride_ = size_between(blocks_.shape(), 1, 3);
};

class DepthwiseConv : public ProductKernel {
 public:
  DepthwiseConv(const op::Conv& conv, const ConstantWeights& constants)
      : ProductKernel(conv.activation, true), window_(conv.window) {
    const size_t lanes = gemm_kernels().lanes;
    const size_t channels = size_at(constants.weights.shape(), 0);
    const size_t taps = constants.weights.size() / channels;
    const bool repeats = has_few_channels(channels, lanes);
    blocks_ = Tensor::zeros(DType::kFloat32, {static_cast<int64_t>(repeats ? channels : ceil_div(channels, lanes)),
                                              static_cast<int64_t>(1 + taps), static_cast<int64_t>(lanes)});
    auto* block = blocks_.data<float>();
    for (size_t index = 0; index * lanes < channels; ++index, block += (1 + taps) * lanes) {
      const size_t channel = window_kernels().block_start(index, channels);
      const size_t count = std::min(lanes, channels - channel);
      if (constants.bias.defined()) std::copy_n(constants.bias_from(channel), count, block);
      movement_kernels().transpose({constants.weights.data<float>() + channel * taps, taps}, {block + lanes, lanes},
                                   count, taps);
    }
    // The first lanes of the first block go on repeating.
    const OutRows first{blocks_.data<float>(), lanes};
    for (size_t lane = channels; repeats && lane < channels * lanes; ++lane) {
      movement_kernels().copy(first.from(0, lane % channels), first.from(lane / lanes * (1 + taps), lane % lanes),
                              1 + taps, 1);
    }
  }

 private:
  std::unique_ptr<Step> plan_product(const ProductRequest& request) const override {
    const ImageWindow window(window_, request.data_shape, request.output_shape, ImageWindow::Line::kRow);
    return make_pipeline(std::make_unique<DepthwiseStage>(request, window, blocks_), request.threads);
  }

  op::Window window_;
  Tensor blocks_;  // [vectors of channels, bias and taps, lanes]; see DepthwiseFilter.
};

}  // namespace

std::unique_ptr<ProductKernel> make_depthwise(const op::Conv& conv, const ConstantWeights& constants) {
  return std::make_unique<DepthwiseConv>(conv, constants);
}

}  // namespace oarlock::cpu
