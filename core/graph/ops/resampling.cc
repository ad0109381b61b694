#include "core/graph/ops/resampling.h"

#include <cmath>

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

struct AxisMap {
  int64_t input = 0;
  int64_t output = 0;
  double scale = 1;
  double region_start = 0;
  double region_end = 1;
};

// `Real` is float for nearest sampling, where other runtimes' rounding decides which pixel is taken.
template <class Real>
Real coordinate(Coordinates mode, const AxisMap& map, int64_t index) {
  constexpr Real kHalf = 0.5;
  const auto x = static_cast<Real>(index);
  const auto scale = static_cast<Real>(map.scale);
  const auto size = static_cast<Real>(map.input);
  const auto last_output = static_cast<Real>(map.output - 1);
  switch (mode) {
    case Coordinates::kHalfPixel:
      break;
    case Coordinates::kHalfPixelSymmetric:
      return size / 2 * (1 - (last_output + 1) / (scale * size)) + (x + kHalf) / scale - kHalf;
    case Coordinates::kPytorchHalfPixel:
      if (map.output == 1) return 0;
      break;
    case Coordinates::kPaddleHalfPixel:
      if (map.output == 1) return -kHalf;
      break;
    case Coordinates::kAlignCorners:
      return map.output == 1 ? 0 : x * (size - 1) / last_output;
    case Coordinates::kAsymmetric:
      return x / scale;
    case Coordinates::kHalfPixelForNearest:
      return (x + kHalf) / scale;
    case Coordinates::kCropAndResize: {
      const auto span = static_cast<Real>(map.region_end - map.region_start) * (size - 1);
      return static_cast<Real>(map.region_start) * (size - 1) + (map.output == 1 ? span / 2 : x * span / last_output);
    }
  }
  return (x + kHalf) / scale - kHalf;
}

double nearest(NearestRounding rounding, double x) {
  if (rounding == NearestRounding::kHalfDown) return std::ceil(x - 0.5);
  if (rounding == NearestRounding::kHalfUp) return std::floor(x + 0.5);
  return rounding == NearestRounding::kFloor ? std::floor(x) : std::ceil(x);
}

// Written so that NaN, which only a region can bring, lands inside too.
int64_t clamp_index(double index, int64_t size) {
  return index > 0 ? static_cast<int64_t>(std::min(index, static_cast<double>(size - 1))) : 0;
}

AxisSampling sample_axis(const Resize& resize, int axis, const AxisMap& map) {
  const bool is_nearest = resize.interpolation == Interpolation::kNearest;
  const double narrowing = resize.antialias ? std::min(map.scale, 1.0) : 1.0;
  const double reach = std::ceil((resize.interpolation == Interpolation::kCubic ? 2 : 1) / narrowing);
  const auto last = static_cast<double>(map.input - 1);

  AxisSampling table;
  table.axis = axis;
  table.taps = is_nearest ? 1 : 2 * static_cast<size_t>(reach);
  const size_t entries = checked_size(checked_mul(map.output, static_cast<int64_t>(table.taps)));
  const Charge room(entries, sizeof(int64_t) + sizeof(double));
  table.indices.resize(entries);
  table.weights.assign(entries, 1);
  for (int64_t i = 0; i < map.output; ++i) {
    const double x =
        is_nearest ? coordinate<float>(resize.coordinates, map, i) : coordinate<double>(resize.coordinates, map, i);
    const size_t first = static_cast<size_t>(i) * table.taps;
    if (resize.coordinates == Coordinates::kCropAndResize && !(x >= 0 && x <= last)) {
      table.outside.resize(static_cast<size_t>(map.output));
      table.outside[static_cast<size_t>(i)] = true;
    } else if (is_nearest) {
      table.indices[first] = clamp_index(nearest(resize.rounding, x), map.input);
    } else {
      double total = 0;
      for (size_t tap = 0; tap < table.taps; ++tap) {
        const double source = std::floor(x) - reach + 1 + static_cast<double>(tap);
        const bool excluded = resize.exclude_outside && (source < 0 || source > last);
        table.indices[first + tap] = clamp_index(source, map.input);
        total += table.weights[first + tap] = excluded ? 0 : filter(resize, (source - x) * narrowing);
      }
      if (total == 0 || !(resize.antialias || resize.exclude_outside)) continue;
      for (size_t tap = 0; tap < table.taps; ++tap) table.weights[first + tap] /= total;
    }
  }
  return table;
}

}  // namespace

double filter(const Resize& resize, double distance) {
  const double x = std::abs(distance);
  if (resize.interpolation == Interpolation::kLinear) return std::max(0.0, 1 - x);
  const double a = resize.cubic_coefficient;
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

double common_scale(const Resize& resize, const Shape& input, const Tensor& sizes) {
  double common = 1;
  for (int i = 0; i < resize.axes.rank(); ++i) {
    const int64_t size = input[static_cast<int>(resize.axes[i])];
    if (size == kUnknownDim) return -1;
    const double scale =
        static_cast<double>(int_at(sizes, static_cast<size_t>(i))) / static_cast<double>(std::max<int64_t>(size, 1));
    if (i == 0 || (resize.aspect == AspectPolicy::kNotLarger ? scale < common : scale > common)) common = scale;
  }
  return common;
}

std::vector<AxisSampling> sample_axes(const Resize& resize, const Shape& input, const Shape& output,
                                      const Tensor* sizes, const Tensor* scales, const Tensor* region) {
  std::vector<AxisSampling> tables;
  for (int i = 0; i < resize.axes.rank(); ++i) {
    const int axis = static_cast<int>(resize.axes[i]);
    AxisMap map{input[axis], output[axis]};
    if (map.output == 0) {
      tables.push_back({.axis = axis});
      continue;
    }
    if (sizes == nullptr) {
      map.scale = scales->data<float>()[i];
    } else if (resize.aspect == AspectPolicy::kStretch) {
      map.scale = static_cast<double>(map.output) / static_cast<double>(map.input);
    } else {
      map.scale = common_scale(resize, input, *sizes);
    }
    if (resize.coordinates == Coordinates::kCropAndResize) {
      map.region_start = region->data<float>()[i];
      map.region_end = region->data<float>()[resize.axes.rank() + i];
    }
    if (map.scale != 1 || map.region_start != 0 || map.region_end != 1)
      tables.push_back(sample_axis(resize, axis, map));
  }
  return tables;
}

}  // namespace oarlock::op
