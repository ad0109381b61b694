// 3x3 convolution by Winograd's F(4x4, 3x3). Its error is about 2e-6 of the largest output, a few times a direct one's.
#include "core/backends/cpu/kernels/winograd.h"
#include "core/backends/cpu/operators/conv.h"

namespace oarlock::cpu {
namespace {

constexpr size_t kTaps = 9;

size_t tiles_in(size_t pixels) { return ceil_div(pixels, kWinogradTile); }
size_t padded(size_t channels) { return round_up(channels, gemm_kernels().lanes); }

class WinogradStage : public ProductStage {
 public:
  WinogradStage(const ProductRequest& request, const ImageWindow& window, const WinogradWeights& weights)
      : ProductStage(request, window.in, window.out),
        window_(window),
        weights_(weights),
        tiles_across_(tiles_in(window.out.width)),
        in_stride_(padded(window.in.channels)),
        out_stride_(padded(window.out.channels)) {
    // Counted as if it were direct, so that profiles compare.
    info_.flops = 2.0 * kTaps * static_cast<double>(window.out.floats()) * static_cast<double>(window.in.channels);
    info_.weight_bytes = weights.points.bytes();
    info_.row_multiple = kWinogradTile;
    info_.least_pixels = 12 * kWinogradTile * kWinogradTile;
  }

  Range input_rows(Range rows) const override { return window_.input_rows(rows); }

  size_t prepare(size_t max_rows, bool /*is_input_streamed*/) override {
    // A batch of tiles shares the cache with the weights if they fit. If not, it should be large enough to be
    // worth fetching them for.
    const size_t cache = l2_cache_bytes();
    const size_t tile_bytes = kWinogradPoints * (in_stride_ + out_stride_) * sizeof(float);
    batch_ = info_.weight_bytes > cache / 2 ? 64 : std::clamp<size_t>(cache / 4 / tile_bytes / 8 * 8, 8, 48);
    batch_ = std::min(batch_, tiles_in(max_rows) * tiles_across_);
    // The odd cache line keeps a tile's points from all falling in one cache set.
    const auto point_stride = [&](size_t stride) { return round_up<size_t>(batch_ * stride, 32) + 16; };
    in_point_stride_ = point_stride(in_stride_);
    out_point_stride_ = point_stride(out_stride_);
    ScratchLayout layout;
    layout.add(in_stride_);
    inputs_offset_ = layout.add(checked_product(kWinogradPoints, in_point_stride_));
    outputs_offset_ = layout.add(checked_product(kWinogradPoints, out_point_stride_));
    return layout.bytes();
  }

  void run(const StageCall& call) const override {
    float* zeros = floats_at(call.scratch, 0);
    std::fill_n(zeros, in_stride_, 0.0F);
    const OutRows inputs{floats_at(call.scratch, inputs_offset_), in_point_stride_};
    const OutRows outputs{floats_at(call.scratch, outputs_offset_), out_point_stride_};
    const size_t tiles = tiles_in(call.rows.size()) * tiles_across_;
    const size_t batches = ceil_div(tiles, batch_);
    for (size_t index = 0; index < batches; ++index) {
      const Range batch = Share{index, batches}.of(tiles);
      for_each_run(batch, [&](size_t top, Range run, size_t done) {
        read_tiles(call, top, run, zeros, inputs.from(0, done * in_stride_));
      });
      for (size_t point = 0; point < kWinogradPoints; ++point) {
        weights_.points.multiply(point,
                                 {{{inputs.row(point), in_stride_}}, batch.size(), {outputs.row(point), out_stride_}});
      }
      for_each_run(batch, [&](size_t top, Range run, size_t done) {
        write_tiles(call, top, run, outputs.from(0, done * out_stride_));
      });
    }
  }

 private:
  // Calls visit(first row within the call, tiles across, tiles before these) for each row of tiles in the batch.
  template <class Visit>
  void for_each_run(Range batch, const Visit& visit) const {
    for (size_t tile = batch.begin; tile < batch.end;) {
      const size_t first = tile % tiles_across_;
      const Range run{first, std::min(tiles_across_, first + batch.end - tile)};
      visit(tile / tiles_across_ * kWinogradTile, run, tile - batch.begin);
      tile += run.size();
    }
  }

  void read_tiles(const StageCall& call, size_t top, Range tiles, const float* zeros, OutRows points) const {
    // A coordinate in the padding before the image has wrapped around, so one comparison covers both sides.
    const size_t first_row = call.rows.begin + top - static_cast<size_t>(window_.down.pad_begin);
    const size_t end_row = input_rows(call.rows).end;
    WinogradSource source{
        {}, zeros, tiles.begin * kWinogradTile - static_cast<size_t>(window_.across.pad_begin), in().width};
    for (size_t y = 0; y < kWinogradPatch; ++y) {
      source.rows[y] = first_row + y < end_row ? InRows(call.inputs[0].pixels(first_row + y)) : InRows{zeros, 0};
    }
    kernels_.transform_input(source, tiles.size(), points, in().channels);
  }

  void write_tiles(const StageCall& call, size_t top, Range tiles, InRows points) const {
    const size_t left = tiles.begin * kWinogradTile;
    const size_t corner = top * info_.out.width + left;
    const WinogradTarget target{call.output_pixels().from(corner),
                                call.output.row_stride,
                                residual(call).from(corner),
                                has_residual() ? call.inputs[1].row_stride : 0,
                                std::min(kWinogradTile, call.rows.size() - top),
                                std::min(tiles.size() * kWinogradTile, info_.out.width - left),
                                weights_.bias.data<float>(),
                                activation()};
    kernels_.transform_output(points, target, info_.out.channels);
  }

  const WinogradKernels& kernels_ = winograd_kernels();
  ImageWindow window_;
  const WinogradWeights& weights_;
  size_t tiles_across_;
  size_t in_stride_;  // Floats from one tile to the next, at one point.
  size_t out_stride_;
  size_t batch_ = 0;
  size_t in_point_stride_ = 0;
  size_t out_point_stride_ = 0;
  size_t inputs_offset_ = 0;
  size_t outputs_offset_ = 0;
};

}  // namespace

WinogradWeights::WinogradWeights(const PackedMatrices& direct, const Tensor& channel_bias)
    : points({direct.layout().depth() / kTaps, direct.layout().columns(), direct.layout().depth() / kTaps},
             kWinogradPoints),
      bias(Tensor::zeros(DType::kFloat32, {static_cast<int64_t>(padded(direct.layout().columns()))})) {
  std::copy_n(channel_bias.data<float>(), channel_bias.size(), bias.data<float>());
  const size_t columns = direct.layout().columns();
  const size_t count = points.layout().depth() * columns;
  const Tensor taps = make_floats(kTaps * count);
  direct.unpack(0, taps.data<float>());
  const size_t stride = round_up<size_t>(count, 32) + 16;
  const Tensor transformed = make_floats(checked_product(kWinogradPoints, stride));
  winograd_kernels().transform_weights({taps.data<float>(), count}, {transformed.data<float>(), stride}, count);
  for (size_t point = 0; point < kWinogradPoints; ++point) {
    points.pack(point, {{transformed.data<float>() + point * stride, columns}}, nullptr);
  }
}

bool is_winograd_faster(const ImageWindow& window, double direct_speed) {
  for (const WindowAxis* axis : {&window.down, &window.across}) {
    if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1) return false;
  }
  // Both costs are in vector multiply-adds.
  const auto lanes = static_cast<double>(gemm_kernels().lanes);
  const auto inputs = static_cast<double>(window.in.channels);
  const double in_vectors = static_cast<double>(padded(window.in.channels)) / lanes;
  const double out_vectors = static_cast<double>(padded(window.out.channels)) / lanes;
  const auto tiles = static_cast<double>(tiles_in(window.out.height) * tiles_in(window.out.width));
  const double direct = static_cast<double>(window.out.height * window.out.width) * kTaps * inputs * out_vectors;
  constexpr double kTransform = 280;
  constexpr double kFetchedAsTiles = 8;  // Fetching the larger weights takes as long as this many tiles.
  const double winograd = (tiles + kFetchedAsTiles) * kWinogradPoints * inputs * out_vectors +
                          tiles * kTransform * (in_vectors + out_vectors);
  return winograd * direct_speed < 0.8 * direct;
}

std::unique_ptr<Stage> make_winograd_conv(const ProductRequest& request, const ImageWindow& window,
                                          const WinogradWeights& weights) {
  return std::make_unique<WinogradStage>(request, window, weights);
}

}  // namespace oarlock::cpu
