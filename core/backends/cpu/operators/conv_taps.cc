// A convolution whose taps often fall in the padding, as a widely dilated one's do on a small image. Each tap is a
// product of its own, over only the pixels for which it falls inside.
#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/operators/conv.h"

namespace oarlock::cpu {
namespace {

// Those of some outputs for which this tap falls inside the input.
Range reached_by(WindowAxis axis, ptrdiff_t tap, Range outputs) {
  axis.pad_begin -= tap * axis.dilation;
  axis.kernel = 1;
  return axis.inner(outputs);
}

double share_inside(const WindowAxis& axis) {
  size_t inside = 0;
  for (ptrdiff_t tap = 0; tap < axis.kernel; ++tap)
    inside += reached_by(axis, tap, {0, static_cast<size_t>(axis.output)}).size();
  return static_cast<double>(inside) / static_cast<double>(axis.kernel) / static_cast<double>(axis.output);
}

class TapConvStage : public ProductStage {
 public:
  TapConvStage(const ProductRequest& request, const ImageWindow& window, const PackedMatrices& matrix,
               const Tensor& bias)
      : ProductStage(request, window.in, window.out), window_(window), matrix_(matrix), bias_(bias) {
    // Counted as if it were direct, so that profiles compare.
    info_.flops = 2.0 * static_cast<double>(window.out.floats()) * static_cast<double>(matrix.layout().depth());
    info_.weight_bytes = matrix.bytes();
    info_.least_pixels = 96;
    info_.inputs[0].can_stream = false;
    info_.max_shares = matrix.layout().panels();
  }

  bool may_overwrite(ValueId /*value*/) const override { return false; }

  size_t prepare(size_t max_rows, bool /*is_input_streamed*/) override {
    ScratchLayout layout;
    layout.add(checked_product(max_rows, info_.out.row_floats()));
    starts_offset_ = layout.add(checked_product(max_rows, info_.out.width));
    return layout.bytes();
  }

  void run(const StageCall& call) const override {
    const Range channels = matrix_.layout().columns_of(call.share);
    if (channels.size() == 0) return;
    const OutRows output = call.output_pixels().from(0, channels.begin);
    constexpr float kZero = 0;
    bias_.defined() ? movement_.copy({bias_.data<float>() + channels.begin, 0}, output, call.pixels(), channels.size())
                    : movement_.fill({&kZero, 0}, output, call.pixels(), channels.size());
    for (ptrdiff_t y = 0; y < window_.down.kernel && !call.context.workers.cancelled(); ++y) {
      for (ptrdiff_t x = 0; x < window_.across.kernel; ++x) add_tap(call, y, x, channels);
    }
    finish(call, channels);
  }

 private:
  void add_tap(const StageCall& call, ptrdiff_t y, ptrdiff_t x, Range channels) const {
    const Range rows = reached_by(window_.down, y, call.rows);
    const Range columns = reached_by(window_.across, x, call.columns);
    if (rows.size() == 0 || columns.size() == 0) return;
    const auto input_of = [](const WindowAxis& axis, size_t output, ptrdiff_t tap) {
      return static_cast<size_t>(axis.origin(static_cast<ptrdiff_t>(output)) + tap * axis.dilation);
    };
    auto* const starts = reinterpret_cast<int32_t*>(call.scratch + starts_offset_);
    size_t pixels = 0;
    for (size_t row = rows.begin; row < rows.end; ++row) {
      for (size_t column = columns.begin; column < columns.end; ++column) {
        const size_t pixel = input_of(window_.down, row, y) * in().width + input_of(window_.across, column, x);
        starts[pixels++] = static_cast<int32_t>(pixel * in().channels);
      }
    }
    const OutRows products{floats_at(call.scratch, 0), info_.out.channels};
    const size_t depth = static_cast<size_t>(y * window_.across.kernel + x) * in().channels;
    matrix_.multiply(0,
                     {.left = {call.inputs[0].pixels(0), starts},
                      .rows = pixels,
                      .output = products,
                      .depths = {depth, depth + in().channels}},
                     call.share);
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const OutRows sums = call.output.pixels(row).from(columns.begin, channels.begin);
      elementwise_.binary(op::BinaryKind::kAdd, {sums},
                          {products.from((row - rows.begin) * columns.size(), channels.begin)}, sums, columns.size(),
                          channels.size());
    }
  }

  const MovementKernels& movement_ = movement_kernels();
  const ElementwiseKernels& elementwise_ = elementwise_kernels();
  ImageWindow window_;
  const PackedMatrices& matrix_;
  const Tensor& bias_;
  size_t starts_offset_ = 0;
};

}  // namespace

bool is_tap_conv_faster(const ImageWindow& window) {
  if (window.in.image_floats() > INT32_MAX) return false;
  // Adding a tap's products to the output takes about as long as this many input channels.
  constexpr double kAddition = 16;
  const double overhead = 1.1 + kAddition / static_cast<double>(window.in.channels);
  return share_inside(window.down) * share_inside(window.across) * overhead < 0.85;
}

std::unique_ptr<Stage> make_tap_conv(const ProductRequest& request, const ImageWindow& window,
                                     const PackedMatrices& matrix, const Tensor& bias) {
  return std::make_unique<TapConvStage>(request, window, matrix, bias);
}

}  // namespace oarlock::cpu
