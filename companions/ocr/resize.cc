// Each source row that matters is resized across once, into four 16-bit channels for each pixel. Each row of the result
// blends two of those. Weights have 11 bits, and every product is cut short where OpenCV cuts it.
#include "companions/ocr/resize.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "companions/ocr/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::ocr {
namespace {

constexpr hn::FixedTag<int16_t, 2 * kLanes> kShorts;
constexpr hn::FixedTag<uint8_t, 2 * kLanes> kTwoPixels;
constexpr hn::FixedTag<uint8_t, 4 * kLanes> kFourPixels;
constexpr float kWhole = 2048;

struct Tap {
  int32_t first;       // It may lie one beyond the picture.
  int16_t weights[2];  // Of that pixel and the next.
};

Tap tap_for(int32_t index, int32_t count, int32_t source_count) {
  const auto position = static_cast<float>((index + 0.5) * (1 / (static_cast<double>(count) / source_count)) - 0.5);
  const float first = std::floor(position), share = position - first;
  const auto weight = [](float part) { return static_cast<int16_t>(std::lrint(part * kWhole)); };
  return {static_cast<int32_t>(first), {weight(1 - share), weight(share)}};
}

class Rows {
 public:
  Rows(const Pixels& source, int32_t width)
      : source_(source),
        row_bytes_(static_cast<size_t>(source.width) * static_cast<size_t>(source.pixel_bytes)),
        padded_(row_bytes_ + 2 * kLanes),
        taps_((static_cast<size_t>(width) + kLanes - 1) / kLanes * kLanes),
        resized_(2 * 4 * taps_.size()) {
    for (int32_t x = 0; x < width; ++x) {
      Tap tap = tap_for(x, width, source.width);
      if (tap.first < 0 || tap.first >= source.width - 1) {
        tap = {std::clamp(tap.first, 0, source.width - 1), {static_cast<int16_t>(kWhole), 0}};
      }
      tap.first *= source.pixel_bytes;
      taps_[static_cast<size_t>(x)] = tap;
    }
  }

  // It stays valid while the row above or below is asked for.
  const int16_t* row(int32_t y) {
    y = std::clamp(y, 0, source_.height - 1);
    const auto place = static_cast<size_t>(y % 2);
    int16_t* resized = &resized_[place * 4 * taps_.size()];
    if (std::exchange(held_[place], y) != y) resize_across(source_.at(0, y), resized);
    return resized;
  }

 private:
  void resize_across(const uint8_t* row, int16_t* out) {
    std::memcpy(padded_.data(), row, row_bytes_);  // Every pixel is loaded as four bytes.
    const uint8_t* left = padded_.data();
    const uint8_t* right = left + source_.pixel_bytes;
    const auto mix = [left, right](const Tap& tap) HWY_ATTR {
      const auto pairs =
          hn::InterleaveLower(kTwoPixels, hn::ResizeBitCast(kTwoPixels, hn::LoadU(kBytes, left + tap.first)),
                              hn::ResizeBitCast(kTwoPixels, hn::LoadU(kBytes, right + tap.first)));
      int32_t both = 0;
      std::memcpy(&both, tap.weights, sizeof both);
      return hn::ShiftRight<4>(
          hn::WidenMulPairwiseAdd(kInts, hn::PromoteTo(kShorts, pairs), hn::BitCast(kShorts, hn::Set(kInts, both))));
    };
    for (const Tap *tap = taps_.data(), *end = tap + taps_.size(); tap != end; tap += 2, out += 2 * kLanes) {
      hn::StoreU(hn::OrderedDemote2To(kShorts, mix(tap[0]), mix(tap[1])), kShorts, out);
    }
  }

  Pixels source_;
  size_t row_bytes_;
  std::vector<uint8_t> padded_;
  std::vector<Tap> taps_;  // With `first` in bytes.
  std::vector<int16_t> resized_;
  std::array<int32_t, 2> held_ = {-1, -1};
};

}  // namespace

void resize(const Picture& picture, const Colours& colours, const Planes& planes) {
  const Pixels& source = picture.pixels();
  const bool is_reversed = picture.is_blue_first() != colours.is_blue_first;
  const int step = source.pixel_bytes == 1 ? 0 : 8;
  const int shifts[] = {is_reversed ? 2 * step : 0, step, is_reversed ? 0 : 2 * step};
  const auto width = static_cast<size_t>(planes.size.width);
  const size_t plane_size = planes.row_stride * static_cast<size_t>(planes.size.height);
  const Colours fixed = colours;  // A copy, which writing floats cannot alias.

  Rows rows(source, planes.size.width);
  float* out = planes.first;
  for (int32_t y = 0; y < planes.size.height; ++y, out += planes.row_stride) {
    const Tap tap = tap_for(y, planes.size.height, source.height);
    const int16_t* upper = rows.row(tap.first);
    const int16_t* lower = tap.weights[1] == 0 ? upper : rows.row(tap.first + 1);
    const auto upper_weight = hn::Set(kShorts, tap.weights[0]), lower_weight = hn::Set(kShorts, tap.weights[1]);
    const auto blend = [&](size_t x) HWY_ATTR {
      const auto sum = hn::Add(hn::MulHigh(hn::LoadU(kShorts, upper + 4 * x), upper_weight),
                               hn::MulHigh(hn::LoadU(kShorts, lower + 4 * x), lower_weight));
      return hn::ShiftRight<2>(hn::Add(sum, hn::Set(kShorts, 2)));
    };
    for (size_t x = 0; x < width; x += kLanes) {
      const auto words = hn::BitCast(kInts, hn::OrderedDemote2To(kFourPixels, blend(x), blend(x + 2)));
      HWY_UNROLL(3)
      for (size_t c = 0; c < 3; ++c) {
        const auto level = hn::ConvertTo(kFloats, hn::And(hn::ShiftRightSame(words, shifts[c]), hn::Set(kInts, 0xFF)));
        const auto value = hn::Mul(hn::Sub(level, hn::Set(kFloats, fixed.mean[c])), hn::Set(kFloats, fixed.scale[c]));
        if (HWY_LIKELY(x + kLanes <= width)) {
          hn::StoreU(value, kFloats, out + c * plane_size + x);
        } else {
          hn::StoreN(value, kFloats, out + c * plane_size + x, width - x);
        }
      }
    }
  }
}

}  // namespace oarlock::ocr
HWY_AFTER_NAMESPACE();
