// Convolution as a matrix product whose left-hand rows are the patches, read where they lie through two tables of
// offsets. Padding is made real, by copying each band of the input between borders of zeros.
#include <vector>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/operators/conv.h"
#include "core/base/error.h"

namespace oarlock::cpu {
namespace {

bool stays_inside(const WindowAxis& axis) {
  return axis.pad_begin == 0 && axis.origin(axis.output - 1) + axis.extent() <= axis.input;
}

class DirectConvStage : public ProductStage {
 public:
  DirectConvStage(const ProductRequest& request, const ImageWindow& window, const PackedMatrices& matrices,
                  size_t groups, bool is_planar, const NarrowMatrix* narrow)
      : ProductStage(request, window.in, window.out),
        window_(window),
        matrices_(matrices),
        narrow_(narrow),
        groups_(groups),
        is_planar_(is_planar),
        copies_band_(is_planar || !stays_inside(window.down) || !stays_inside(window.across)),
        pixel_words_(groups * matrices.layout().depth() /
                     static_cast<size_t>(window.down.kernel * window.across.kernel)),
        pixel_stride_(is_planar ? pixel_words_ * (narrow != nullptr ? narrow->values_per_word() : 1)
                                : window.in.channels) {
    info_.flops = 2.0 * static_cast<double>(window.out.floats()) *
                  static_cast<double>(request.weight_shape.count(1, request.weight_shape.rank()));
    info_.weight_bytes = matrices.bytes();
    info_.least_pixels = 48;
    info_.inputs[0].can_stream = !is_planar;
    info_.max_shares = matrices.layout().panels();
  }

  Range input_rows(Range rows) const override { return window_.input_rows(rows); }

  size_t prepare(size_t max_rows, bool is_input_streamed) override {
    copies_band_ |= is_input_streamed;
    const size_t band_rows = window_.down.span_of(max_rows);
    band_width_ = copies_band_ ? window_.across.span_of(info_.out.width) : in().width;
    row_stride_ = checked_product(pixel_stride_, band_width_);
    const size_t band_floats = checked_product(band_rows, row_stride_);
    if (band_floats > INT32_MAX) fail(ErrorCode::kUnsupported, "the rows under its window exceed 2^31 elements");

    const auto offset = [&](size_t row, ptrdiff_t row_step, size_t column, ptrdiff_t column_step) {
      return (row * static_cast<size_t>(row_step) * band_width_ + column * static_cast<size_t>(column_step)) *
             pixel_words_;
    };
    row_offsets_.resize(max_rows * info_.out.width);
    int32_t* next = row_offsets_.data();
    for (size_t y = 0; y < max_rows; ++y) {
      for (size_t x = 0; x < info_.out.width; ++x) {
        *next++ = static_cast<int32_t>(offset(y, window_.down.stride, x, window_.across.stride));
      }
    }
    depth_offsets_.resize(matrices_.layout().depth());
    next = depth_offsets_.data();
    for (size_t y = 0; y < static_cast<size_t>(window_.down.kernel); ++y) {
      for (size_t x = 0; x < static_cast<size_t>(window_.across.kernel); ++x) {
        const size_t tap = offset(y, window_.down.dilation, x, window_.across.dilation);
        for (size_t c = 0, count = pixel_words_ / groups_; c < count; ++c) {
          *next++ = static_cast<int32_t>(tap + c);
        }
      }
    }
    ScratchLayout layout;
    if (copies_band_) layout.add(band_floats);
    if (narrow_ != nullptr) {
      encoded_offset_ = layout.add_bytes(narrow_->pixel_scratch_bytes(band_rows * band_width_, pixel_stride_));
    }
    return layout.bytes();
  }

  void run(const StageCall& call) const override {
    const float* band = copies_band_ ? copy_band(call) : call.inputs[0].pixels(input_rows(call.rows).begin).data;
    const OutRows output = call.output_pixels();
    for (size_t group = 0; group < groups_; ++group) {
      const float* channels = band + group * (pixel_stride_ / groups_);
      const size_t column = group * matrices_.layout().columns();
      const Product product{{{channels, 0}, row_offsets_.data(), depth_offsets_.data()},
                            call.pixels(),
                            output.from(0, column),
                            residual(call).from(0, column),
                            activation()};
      if (narrow_ != nullptr) return narrow_->multiply(encode_band(call, band), product, call.share, snaps());
      matrices_.multiply(group, product, call.share);
    }
  }

 private:
  NarrowRows encode_band(const StageCall& call, const float* band) const {
    return narrow_->encode_pixels({band, pixel_stride_}, window_.down.span_of(call.rows.size()) * band_width_,
                                  pixel_stride_, grid(call), call.scratch + encoded_offset_);
  }

  const float* copy_band(const StageCall& call) const {
    const Range rows = call.rows;
    float* to = floats_at(call.scratch, 0);
    const size_t left = std::min(band_width_, static_cast<size_t>(window_.across.pad_begin));
    const size_t pixels = std::min(band_width_ - left, window_.in.width);
    const ptrdiff_t top = window_.down.origin(static_cast<ptrdiff_t>(rows.begin));
    const ptrdiff_t bottom = top + static_cast<ptrdiff_t>(window_.down.span_of(rows.size()));
    for (ptrdiff_t y = top; y < bottom; ++y, to += row_stride_) {
      if (y < 0 || y >= window_.down.input) {
        std::fill_n(to, row_stride_, 0.0F);
        continue;
      }
      std::fill_n(to, left * pixel_stride_, 0.0F);
      const auto row = static_cast<size_t>(y);
      if (is_planar_) {
        const InRows planes{call.inputs[0].data + row * in().width, in().height * in().width};
        movement_.interleave(planes, in().channels, pixels, to + left * pixel_stride_, pixel_stride_);
      } else {
        movement_.copy(call.inputs[0].pixels(row), {to + left * pixel_stride_, pixel_stride_}, pixels, pixel_stride_);
      }
      std::fill(to + (left + pixels) * pixel_stride_, to + row_stride_, 0.0F);
    }
    return floats_at(call.scratch, 0);
  }

  const MovementKernels& movement_ = movement_kernels();
  ImageWindow window_;
  const PackedMatrices& matrices_;
  const NarrowMatrix* narrow_;  // If set, it owns the matrices.
  size_t groups_;
  bool is_planar_;
  bool copies_band_;
  size_t pixel_words_;   // Of the band that the product reads, which is encoded if the arithmetic is narrow.
  size_t pixel_stride_;  // These two are of the band as floats.
  size_t row_stride_ = 0;
  size_t band_width_ = 0;
  size_t encoded_offset_ = 0;
  std::vector<int32_t> row_offsets_;
  std::vector<int32_t> depth_offsets_;
};

}  // namespace

std::unique_ptr<Stage> make_direct_conv(const ProductRequest& request, const ImageWindow& window,
                                        const PackedMatrices& matrices, size_t groups, bool is_planar) {
  return std::make_unique<DirectConvStage>(request, window, matrices, groups, is_planar, nullptr);
}

std::unique_ptr<Stage> make_direct_conv(const ProductRequest& request, const ImageWindow& window,
                                        const NarrowMatrix& matrix, bool is_planar) {
  return std::make_unique<DirectConvStage>(request, window, matrix.packed(), 1, is_planar, &matrix);
}

}  // namespace oarlock::cpu
