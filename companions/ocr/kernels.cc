#include "companions/ocr/kernels.h"

#include <algorithm>
#include <cstring>

#include "companions/ocr/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::ocr {
namespace {

using Vector = hn::Vec<decltype(kFloats)>;

constexpr size_t kBlock = 8 * kLanes;

HWY_INLINE Vector largest_in_block(const float* values) {
  const auto pair = [values](size_t i) HWY_ATTR {
    return hn::Max(hn::LoadU(kFloats, values + i * kLanes), hn::LoadU(kFloats, values + (i + 1) * kLanes));
  };
  return hn::Max(hn::Max(pair(0), pair(2)), hn::Max(pair(4), pair(6)));
}

HWY_INLINE bool block_exceeds(const float* values, float limit) {
  return !hn::AllFalse(kFloats, hn::Gt(largest_in_block(values), hn::Set(kFloats, limit)));
}

// The weights of four neighbours, for a point `t` of the way from the second to the third: Keys' cubic with a = -0.75.
HWY_INLINE Vector cubic_weights(float t) {
  const Vector x = hn::Set(kFloats, t);
  Vector sum = hn::Dup128VecFromValues(kFloats, -0.75f, 1.25f, -1.25f, 0.75f);
  sum = hn::MulAdd(sum, x, hn::Dup128VecFromValues(kFloats, 1.5f, -2.25f, 1.5f, -0.75f));
  sum = hn::MulAdd(sum, x, hn::Dup128VecFromValues(kFloats, -0.75f, 0.0f, 0.75f, 0.0f));
  return hn::MulAdd(sum, x, hn::Dup128VecFromValues(kFloats, 0.0f, 1.0f, 0.0f, 0.0f));
}

HWY_INLINE Vector widen(const uint8_t* bytes) {
  return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, hn::LoadU(kBytes, bytes)));
}

HWY_INLINE Vector weigh(Vector a, Vector b, Vector c, Vector d, Vector weights) {
  return hn::Add(hn::MulAdd(a, hn::Broadcast<0>(weights), hn::Mul(b, hn::Broadcast<1>(weights))),
                 hn::MulAdd(c, hn::Broadcast<2>(weights), hn::Mul(d, hn::Broadcast<3>(weights))));
}

// Four bytes from each of four rows.
HWY_INLINE Vector weigh_rows(const uint8_t* first, ptrdiff_t stride, Vector weights) {
  return weigh(widen(first), widen(first + stride), widen(first + 2 * stride), widen(first + 3 * stride), weights);
}

// A pixel from the patch of 4 x 4 that starts at `first`.
HWY_INLINE Vector interpolate(const uint8_t* first, ptrdiff_t stride, ptrdiff_t bytes, Vector across, Vector down) {
  if (bytes == 1) return hn::SumOfLanes(kFloats, hn::Mul(weigh_rows(first, stride, down), across));
  return weigh(weigh_rows(first, stride, down), weigh_rows(first + bytes, stride, down),
               weigh_rows(first + 2 * bytes, stride, down), weigh_rows(first + 3 * bytes, stride, down), across);
}

// Also for NaN, which a box with no area gives.
double clamp_near(double position, int32_t size) { return position > -2 ? std::min(position, size + 1.0) : -2; }

}  // namespace

size_t index_of_largest(const float* values, size_t count) {
  size_t best = 0;
  for (size_t start = 0; start < count; start += kBlock) {
    if (start + kBlock <= count && !block_exceeds(values + start, values[best])) continue;
    for (size_t i = start; i < std::min(start + kBlock, count); ++i) best = values[i] > values[best] ? i : best;
  }
  return best;
}

size_t find_above(const float* values, size_t start, size_t count, float threshold) {
  while (start + kBlock <= count && !block_exceeds(values + start, threshold)) start += kBlock;
  while (start < count && !(values[start] > threshold)) ++start;
  return start;
}

size_t find_not_above(const float* values, size_t start, size_t count, float threshold) {
  const Vector limit = hn::Set(kFloats, threshold);
  while (start + kLanes <= count && hn::AllTrue(kFloats, hn::Gt(hn::LoadU(kFloats, values + start), limit))) {
    start += kLanes;
  }
  while (start < count && values[start] > threshold) ++start;
  return start;
}

void sample_row(const Pixels& picture, const Ray& ray, int32_t count, uint8_t* row) {
  const Pixels source = picture;  // A copy, which writing bytes cannot alias.
  const auto [x0, dx, y0, dy, w0, dw] = ray;
  const ptrdiff_t bytes = source.pixel_bytes;
  uint8_t patch[4][16] = {};
  for (int32_t i = 0; i < count; ++i, row += bytes) {
    const double scale = 1 / (w0 + i * dw);
    const double x = clamp_near((x0 + i * dx) * scale, source.width);
    const double y = clamp_near((y0 + i * dy) * scale, source.height);
    const int32_t left = static_cast<int32_t>(x + 2) - 3;
    const int32_t top = static_cast<int32_t>(y + 2) - 3;
    // A load of four bytes reaches into a fifth column.
    const bool is_inside = left >= 0 && top >= 0 && left + 5 <= source.width && top + 4 <= source.height;
    for (int32_t k = 0; !is_inside && k < 16; ++k) {
      const uint8_t* pixel =
          source.at(std::clamp(left + k % 4, 0, source.width - 1), std::clamp(top + k / 4, 0, source.height - 1));
      std::memcpy(&patch[k / 4][k % 4 * bytes], pixel, static_cast<size_t>(bytes));
    }
    const Vector value = interpolate(is_inside ? source.at(left, top) : &patch[0][0], is_inside ? source.stride : 16,
                                     bytes, cubic_weights(static_cast<float>(x - (left + 1))),
                                     cubic_weights(static_cast<float>(y - (top + 1))));
    hn::StoreU(hn::DemoteTo(kBytes, hn::NearestInt(value)), kBytes, row);
  }
}

}  // namespace oarlock::ocr
HWY_AFTER_NAMESPACE();
