// Pooling and resampling.
#pragma once

#include "core/graph/op.h"
#include "core/graph/ops/window.h"

namespace oarlock::op {

enum class PoolKind : uint8_t {
  kMax,            // NaN in a window gives NaN.
  kAverage,        // Over the elements inside the input.
  kAveragePadded,  // Padding counts as zeros, but not what a rounded-up window hangs beyond it.
};

// Input: x [N, spatial..., C]. Global pooling is a Reduce.
struct Pool {
  static constexpr std::string_view kName = "Pool";
  PoolKind kind = PoolKind::kMax;
  Window window;
  void infer(Inference& inference) const;
};

// Input: x [N, spatial..., C]. Output i of n pools [floor(i * size / n), ceil((i + 1) * size / n)).
struct AdaptivePool {
  static constexpr std::string_view kName = "AdaptivePool";
  PoolKind kind = PoolKind::kAverage;
  Dims output;
  void infer(Inference& inference) const;
};

enum class Interpolation : uint8_t { kNearest, kLinear, kCubic };

// How an output index maps to an input coordinate; ONNX's definitions come first, in its importer's order.
enum class Coordinates : uint8_t {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kHalfPixelForNearest,  // (index + 0.5) / scale
  kCropAndResize,
  kPaddleHalfPixel,  // As kHalfPixel, but a lone output lies at -0.5.
};

enum class NearestRounding : uint8_t { kHalfDown, kHalfUp, kFloor, kCeil };
enum class AspectPolicy : uint8_t { kStretch, kNotLarger, kNotSmaller };

// Inputs: x; then either sizes (integers) or scales (float32), with one entry for each of `axes`; then, for
// kCropAndResize, the region as all starts followed by all ends.
struct Resize {
  static constexpr std::string_view kName = "Resize";
  static constexpr size_t kSizesInput = 1;
  static constexpr size_t kScalesInput = 2;
  static constexpr size_t kRegionInput = 3;

  Dims axes;  // Never negative.
  Interpolation interpolation = Interpolation::kNearest;
  Coordinates coordinates = Coordinates::kHalfPixel;
  NearestRounding rounding = NearestRounding::kHalfDown;
  AspectPolicy aspect = AspectPolicy::kStretch;
  float cubic_coefficient = -0.75F;
  float extrapolation = 0;
  bool exclude_outside = false;
  bool antialias = false;
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
