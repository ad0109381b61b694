// From 8-bit pixels to a slot of a batch. paddle/image.h explains the options, and numbers them alike.
#pragma once

#include <array>
#include <cstdint>

#include "core/base/tensor.h"

namespace oarlock::image {

enum class PixelFormat : uint8_t { kRgb, kBgr, kRgba, kBgra, kGray };
enum class Fit : uint8_t { kStretch, kCover, kPad, kPadTopLeft };
enum class Filter : uint8_t { kLinear, kNearest, kAntialias };
enum class Layout : uint8_t { kNchw, kNhwc };
enum class ChannelOrder : uint8_t { kRgb, kBgr };

struct Picture {
  PixelFormat format = PixelFormat::kRgb;
  const uint8_t* top_row = nullptr;
  int32_t width = 0;
  int32_t height = 0;
  int64_t stride = 0;  // 0 if the rows have no gaps.
};

struct Rectangle {
  int32_t x = 0;
  int32_t y = 0;
  int32_t width = 0;
  int32_t height = 0;
};

struct Options {
  Rectangle crop = {};
  Fit fit = Fit::kStretch;
  Filter filter = Filter::kLinear;
  Layout layout = Layout::kNchw;
  ChannelOrder channel_order = ChannelOrder::kRgb;
  std::array<float, 3> mean = {};
  std::array<float, 3> scale = {1, 1, 1};
  std::array<float, 3> pad = {};
};

// picture_x = tensor_x * scale_x + offset_x.
struct Mapping {
  double scale_x;
  double scale_y;
  double offset_x;
  double offset_y;
};

Mapping to_tensor(const Picture& picture, const Options& options, const Tensor& batch, uint32_t slot);

}  // namespace oarlock::image
