// Each source row that matters is resized horizontally once, into a ring of float rows; each row of the tensor then
// blends a few of those. Nothing the size of a picture is ever made.
#include "core/image/image.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/image/kernels/rows.h"
#include "core/image/taps.h"

namespace oarlock::image {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;
constexpr int32_t kLongestSide = 1 << 24;  // Keeps every byte offset within a row in 32 bits.
constexpr float kLumaOfRgb[] = {0.299f, 0.587f, 0.114f};
constexpr float kLumaOfBgr[] = {0.114f, 0.587f, 0.299f};

size_t pixel_bytes(PixelFormat format) {
  return format == PixelFormat::kGray ? 1 : format >= PixelFormat::kRgba ? 4 : 3;
}

bool is_bgr(PixelFormat format) { return format == PixelFormat::kBgr || format == PixelFormat::kBgra; }

// The cropped rows of a picture, each safe for a kernel to read beyond.
class Source {
 public:
  Source(const Picture& picture, Rectangle crop) : pixel_bytes_(pixel_bytes(picture.format)), crop_(crop) {
    if (std::min(picture.width, picture.height) < 1 || std::max(picture.width, picture.height) > kLongestSide) {
      fail(kInvalid, "a picture has sides of 1 to ", kLongestSide, " pixels, not ", picture.width, " x ",
           picture.height);
    }
    const int64_t row_bytes = picture.width * static_cast<int64_t>(pixel_bytes_);
    const int64_t stride = picture.stride == 0 ? row_bytes : picture.stride;
    if (std::abs(stride) < row_bytes)
      fail(kInvalid, "a stride of ", stride, " is less than a row's ", row_bytes, " bytes");
    const size_t extent = checked_size(std::abs(stride) * (picture.height - 1) + row_bytes);

    const bool starts_inside = crop.x >= 0 && crop.y >= 0 && crop.x < picture.width && crop.y < picture.height;
    if (!starts_inside || crop.width < 0 || crop.height < 0 || crop.width > picture.width - crop.x ||
        crop.height > picture.height - crop.y) {
      fail(kInvalid, "a crop of ", crop.width, " x ", crop.height, " at (", crop.x, ", ", crop.y,
           ") does not lie within a picture of ", picture.width, " x ", picture.height);
    }
    if (crop.width == 0) crop_.width = picture.width - crop.x;
    if (crop.height == 0) crop_.height = picture.height - crop.y;
    stride_ = static_cast<ptrdiff_t>(stride);
    first_ = picture.top_row + stride_ * crop.y + pixel_bytes_ * static_cast<size_t>(crop.x);
    end_ = picture.top_row + (stride > 0 ? extent : static_cast<size_t>(row_bytes));
  }

  const Rectangle& crop() const { return crop_; }

  const uint8_t* row(int32_t y) {
    const uint8_t* pixels = first_ + stride_ * y;
    const size_t bytes = pixel_bytes_ * static_cast<size_t>(crop_.width);
    if (static_cast<size_t>(end_ - pixels) >= bytes + kOverread) return pixels;
    padded_.resize(bytes + kOverread);
    std::memcpy(padded_.data(), pixels, bytes);
    return padded_.data();
  }

 private:
  size_t pixel_bytes_;
  Rectangle crop_;
  ptrdiff_t stride_;
  const uint8_t* first_;
  const uint8_t* end_;  // Of the row that lies last in memory.
  std::vector<uint8_t> padded_;
};

// One slot of a batch.
struct Target {
  Target(const Tensor& batch, uint32_t slot, Layout layout) : is_float(batch.dtype() == DType::kFloat32) {
    if (batch.rank() != 4 || batch.memory() != Memory::kHost || (!is_float && batch.dtype() != DType::kUInt8)) {
      fail(kInvalid, "a batch of pictures is float32 or uint8 with four axes in host memory, not ", batch.dtype(), ' ',
           batch.shape());
    }
    const Shape& shape = batch.shape();
    const bool is_nchw = layout == Layout::kNchw;
    const int64_t depth = shape[is_nchw ? 1 : 3];
    if (depth != 1 && depth != 3) {
      fail(kInvalid, "a batch of shape ", shape, " in ", is_nchw ? "NCHW" : "NHWC", " layout has ", depth,
           " channels, not 1 or 3");
    }
    if (slot >= shape[0] || batch.size() == 0)
      fail(kInvalid, "a batch of shape ", shape, " has no slot ", slot, " to fill");
    channels = static_cast<size_t>(depth);
    height = static_cast<size_t>(shape[is_nchw ? 2 : 1]);
    width = static_cast<size_t>(shape[is_nchw ? 3 : 2]);
    is_planar = is_nchw || channels == 1;
    data = batch.data<uint8_t>() + slot * channels * height * width * size_of(batch.dtype());
  }

  bool is_float;
  bool is_planar;
  size_t channels;
  size_t height;
  size_t width;
  uint8_t* data;
};

// Takes the rows of a slot as planes of floats. For planar floats these are the tensor's own; otherwise they are
// scratch, which `finish` converts.
class RowWriter {
 public:
  RowWriter(const Target& target, const RowKernels& kernels)
      : target_(target),
        kernels_(kernels),
        is_direct_(target.is_float && target.is_planar),
        padded_width_(round_up(target.width, kWidestVector)),
        scratch_(is_direct_ ? 0 : 6 * padded_width_) {}

  float* plane(size_t y, size_t channel) {
    return is_direct_ ? reinterpret_cast<float*>(target_.data) + (channel * target_.height + y) * target_.width
                      : scratch_.data() + channel * padded_width_;
  }

  void finish(size_t y) {
    if (is_direct_) return;
    if (target_.is_planar) {
      for (size_t c = 0; c < target_.channels; ++c) {
        kernels_.round_to_bytes(plane(y, c), target_.data + (c * target_.height + y) * target_.width, target_.width);
      }
      return;
    }
    const size_t count = 3 * target_.width;
    float* interleaved = scratch_.data() + 3 * padded_width_;
    kernels_.interleave(scratch_.data(), padded_width_, interleaved);
    if (target_.is_float) {
      std::memcpy(target_.data + y * count * sizeof(float), interleaved, count * sizeof(float));
    } else {
      kernels_.round_to_bytes(interleaved, target_.data + y * count, count);
    }
  }

 private:
  const Target& target_;
  const RowKernels& kernels_;
  bool is_direct_;
  size_t padded_width_;
  std::vector<float> scratch_;
};

// The horizontally resized rows that the vertical filter is passing over.
class RowRing {
 public:
  RowRing(Source& source, const RowFormat& format, const RowKernels& kernels, const Taps& across, const Taps& down)
      : source_(source),
        format_(format),
        kernels_(kernels),
        across_(across),
        down_(down),
        storage_(DType::kFloat32, {static_cast<int64_t>(down.count), 3, static_cast<int64_t>(across.padded_size)}),
        rows_(down.count),
        weights_(down.count) {}

  // Call it with rising `y`.
  Blend blend_for(size_t y) {
    size_t place = static_cast<size_t>(down_.firsts[y]) % down_.count;
    for (size_t k = 0; k < down_.count; ++k, place = place + 1 == down_.count ? 0 : place + 1) {
      const int32_t row = down_.firsts[y] + static_cast<int32_t>(k);
      float* planes = storage_.data<float>() + place * 3 * across_.padded_size;
      if (row >= next_row_) {
        kernels_.resample(source_.row(row), format_, across_, planes);
        next_row_ = row + 1;
      }
      rows_[k] = planes;
      weights_[k] = down_.weights[k * down_.padded_size + y];
    }
    return {rows_.data(), weights_.data(), down_.count};
  }

 private:
  Source& source_;
  const RowFormat& format_;
  const RowKernels& kernels_;
  const Taps& across_;
  const Taps& down_;
  Tensor storage_;
  std::vector<const float*> rows_;
  std::vector<float> weights_;
  int32_t next_row_ = 0;
};

}  // namespace

Mapping to_tensor(const Picture& picture, const Options& options, const Tensor& batch, uint32_t slot) {
  Source source(picture, options.crop);
  const Target target(batch, slot, options.layout);
  const auto [columns, rows] = place(options.fit, source.crop(), target.width, target.height);
  const Taps across(options.filter, columns, source.crop().width);
  const Taps down(options.filter, rows, source.crop().height);

  const bool keeps_colour = picture.format != PixelFormat::kGray && target.channels == 3;
  const bool is_reversed = is_bgr(picture.format) != (options.channel_order == ChannelOrder::kBgr);
  const RowFormat format = {pixel_bytes(picture.format),
                            keeps_colour ? nullptr : (is_bgr(picture.format) ? kLumaOfBgr : kLumaOfRgb)};
  const RowKernels& kernels = OARLOCK_DISPATCH(kRowKernels);
  RowRing ring(source, format, kernels, across, down);
  RowWriter writer(target, kernels);

  for (size_t y = 0; y < target.height; ++y) {
    const bool shows_picture = y >= rows.first && y < rows.first + rows.count;
    const Blend blend = shows_picture ? ring.blend_for(y - rows.first) : Blend{};
    for (size_t c = 0; c < target.channels; ++c) {
      float* plane = writer.plane(y, c);
      const float padding = (options.pad[c] - options.mean[c]) * options.scale[c];
      if (!shows_picture) {
        kernels.fill(padding, plane, target.width);
        continue;
      }
      const size_t source_plane = !keeps_colour ? 0 : is_reversed ? 2 - c : c;
      kernels.blend(blend, source_plane * across.padded_size, options.mean[c], options.scale[c], plane + columns.first,
                    columns.count);
      if (columns.count == target.width) continue;
      const size_t end = columns.first + columns.count;
      kernels.fill(padding, plane, columns.first);
      kernels.fill(padding, plane + end, target.width - end);
    }
    writer.finish(y);
  }

  const auto offset = [](int32_t crop_start, const Placement& placement) {
    return crop_start + placement.start - static_cast<double>(placement.first) * placement.step;
  };
  return {columns.step, rows.step, offset(source.crop().x, columns), offset(source.crop().y, rows)};
}

}  // namespace oarlock::image
