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
      if (phases_ == 1) {
        kernels_.depthwise(window_.row(call, row, taps), filter);
      } else {
        for (size_t phase = 0; phase < static_cast<size_t>(phases_); ++phase) run_phase(call, row, taps, filter, phase);
      }
      row += is_pair ? 1 : 0;
    }
    if (has_residual()) finish(call);
  }

 private:
  // Columns that are a dilation apart make a row of their own, with a window that the tiled kernels can take.
  static ptrdiff_t count_phases(const WindowAxis& axis) {
    constexpr ptrdiff_t kLeastColumns = 4;
    const bool divides = axis.stride == 1 && axis.pad_begin % axis.dilation == 0 &&
                         std::min(axis.input, axis.output) / kLeastColumns >= axis.dilation;
    return divides && (axis.kernel == 3 || axis.kernel == 5 || axis.kernel == 7) ? axis.dilation : 1;
  }

  void run_phase(const StageCall& call, size_t row, const WindowAxis::Taps& taps, const DepthwiseFilter& filter,
                 size_t phase) const {
    const auto step = static_cast<size_t>(phases_);
    const auto before = [&](size_t column) { return (column + step - 1 - phase) / step; };
    const Range columns{before(call.columns.begin), before(call.columns.end)};
    if (columns.size() == 0) return;
    const WindowAxis across{.input = static_cast<ptrdiff_t>(before(in().width)),
                            .output = static_cast<ptrdiff_t>(before(info_.out.width)),
                            .kernel = window_.across.kernel,
                            .pad_begin = window_.across.pad_begin / phases_};
    const WindowRow whole = window_.row(call, row, taps, phase);
    kernels_.depthwise({across,
                        columns,
                        whole.channels,
                        whole.inputs,
                        whole.input_rows,
                        whole.pixel_stride * step,
                        {whole.output.data, whole.output.stride * step}},
                       filter);
  }

  const WindowKernels& kernels_ = window_kernels();
  ImageWindow window_;
  const Tensor& blocks_;
  size_t block_stride_ = size_between(blocks_.shape(), 1, 3);
  ptrdiff_t phases_ = has_few_channels(in().channels, gemm_kernels().lanes) ? 1 : count_phases(window_.across);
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
