// A convolution of a planar input on the kernel of kernels/stem.h. Each band of the input is copied between borders of
// zeros, and with a stride of 2 its even and odd columns are set apart, so that a tap's pixels are consecutive.
#include <vector>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/kernels/stem.h"
#include "core/backends/cpu/operators/conv.h"
#include "core/backends/cpu/steps.h"
#include "core/base/error.h"

namespace oarlock::cpu {
namespace {

class StemStage : public ProductStage {
 public:
  StemStage(const ProductRequest& request, const ImageWindow& window, const Tensor& weights)
      : ProductStage(request, window.in, window.out),
        window_(window),
        weights_(weights),
        phases_(static_cast<size_t>(window.across.stride)),
        line_(round_up(window.out.width + static_cast<size_t>(window.across.extent()) / phases_, gemm_kernels().lanes) +
              gemm_kernels().lanes),
        row_floats_(checked_product(window.in.channels, phases_, line_)) {
    info_.flops = 2.0 * static_cast<double>(window.out.floats()) * static_cast<double>(weights.shape()[0] - 1);
    info_.weight_bytes = weights.bytes();
    info_.inputs[0].can_stream = false;
  }

  Range input_rows(Range rows) const override { return window_.input_rows(rows); }

  size_t prepare(size_t max_rows, bool /*is_input_streamed*/) override {
    const size_t band_floats = checked_product(window_.down.span_of(max_rows), row_floats_);
    if (band_floats > INT32_MAX) fail(ErrorCode::kUnsupported, "the rows under its window exceed 2^31 elements");
    for (size_t channel = 0; channel < in().channels; ++channel) {
      for (ptrdiff_t y = 0; y < window_.down.kernel; ++y) {
        for (ptrdiff_t x = 0; x < window_.across.kernel; ++x) {
          const auto column = static_cast<size_t>(x * window_.across.dilation);
          offsets_.push_back(static_cast<int32_t>(static_cast<size_t>(y * window_.down.dilation) * row_floats_ +
                                                  (channel * phases_ + column % phases_) * line_ + column / phases_));
        }
      }
    }
    band_floats_ = band_floats;
    return checked_product(band_floats, sizeof(float));
  }

  // The borders are never written again.
  void begin_image(const StepContext& /*context*/, size_t /*image*/, std::byte* scratch) const override {
    std::fill_n(floats_at(scratch, 0), band_floats_, 0.0F);
  }

  void run(const StageCall& call) const override {
    const OutRows band{floats_at(call.scratch, 0), row_floats_};
    const ptrdiff_t top = window_.down.origin(static_cast<ptrdiff_t>(call.rows.begin));
    size_t copied = 0;
    for (size_t row = 0; row < call.rows.size(); ++row) {
      for (; copied < window_.down.span_of(row + 1); ++copied) {
        copy_row(call, top + static_cast<ptrdiff_t>(copied), band.row(copied));
      }
      kernels_.convolve({band.row(row * static_cast<size_t>(window_.down.stride)), offsets_.data(), offsets_.size(),
                         weights_.data<float>(), info_.out.channels, info_.out.width,
                         call.output.pixels(call.rows.begin + row), activation()});
    }
  }

 private:
  void copy_row(const StageCall& call, ptrdiff_t y, float* to) const {
    if (y < 0 || y >= window_.down.input) return static_cast<void>(std::fill_n(to, row_floats_, 0.0F));
    const size_t span = window_.across.span_of(info_.out.width);
    const size_t left = std::min(span, static_cast<size_t>(window_.across.pad_begin));
    const size_t end = left + std::min(span - left, in().width);
    for (size_t channel = 0; channel < in().channels; ++channel, to += phases_ * line_) {
      const float* from = call.inputs[0].data + (channel * in().height + static_cast<size_t>(y)) * in().width;
      if (phases_ == 1) {
        std::copy_n(from, end - left, to + left);
        continue;
      }
      // Whole pairs of an even and an odd column, and any lone column on either side of them.
      const size_t first = std::min(end, round_up<size_t>(left, 2));
      const size_t pairs = (end - first) / 2;
      if (first > left) to[line_ + left / 2] = *from++;
      movement_.transpose({from, 2}, {to + first / 2, line_}, pairs, 2);
      if (first + 2 * pairs < end) to[end / 2] = from[2 * pairs];
    }
  }

  const StemKernels& kernels_ = stem_kernels();
  const MovementKernels& movement_ = movement_kernels();
  ImageWindow window_;
  const Tensor& weights_;
  size_t phases_;
  size_t line_;        // Floats for one phase of one channel.
  size_t row_floats_;  // For all of them.
  size_t band_floats_ = 0;
  std::vector<int32_t> offsets_;
};

}  // namespace

Tensor stem_weights(const op::Window& window, const ConstantWeights& constants) {
  const size_t channels = size_at(constants.weights.shape(), 0);
  // With whole pairs of vectors, the matrix micro-kernel is as quick.
  if (stem_kernels().convolve == nullptr || channels < kLeastStemChannels || channels >= 2 * gemm_kernels().lanes ||
      window.strides.back() > 2) {
    return {};
  }
  const size_t depth = constants.weights.size() / channels;
  Tensor weights = Tensor::zeros(DType::kFloat32, {static_cast<int64_t>(1 + depth), static_cast<int64_t>(channels)});
  if (constants.bias.defined()) std::copy_n(constants.bias_from(0), channels, weights.data<float>());
  movement_kernels().transpose(constants.as_matrix(true).rows, {weights.data<float>() + channels, channels}, channels,
                               depth);
  return weights;
}

std::unique_ptr<Stage> make_stem_conv(const ProductRequest& request, const ImageWindow& window, const Tensor& weights) {
  return std::make_unique<StemStage>(request, window, weights);
}

}  // namespace oarlock::cpu
