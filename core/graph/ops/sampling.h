// Reads channels-last images at positions that are data.
#pragma once

#include "core/base/function_ref.h"
#include "core/graph/ops/image.h"

namespace oarlock::op {

// Keeps any coordinate, NaN included, where it can be cast to an integer.
double bounded(double x);

// What lies outside an image.
enum class Border : uint8_t {
  kZeros,
  kEdge,
  kReflect,    // Mirrored about the centres of the outer pixels.
  kSymmetric,  // Mirrored about their outer edges.
};

// Inputs: x [N, spatial..., C] and points [N, any..., coordinates]. A point is in pixels, with one coordinate for each
// spatial axis, the innermost first. Output: [N, any..., C].
struct GridSample {
  static constexpr std::string_view kName = "GridSample";
  Interpolation interpolation = Interpolation::kLinear;
  Border border = Border::kZeros;
  void infer(Inference& inference) const;
};

enum class RegionPooling : uint8_t {
  kAlignedAverage,  // Of bilinear samples.
  kAlignedMax,      // Of the samples' weighted corners, as ONNX defines it.
  kMax,             // Of whole pixels, with the region rounded to them.
};

// Inputs: x [N, H, W, C], regions [R, 4] as (left, top, right, bottom), and the image of each (integers).
// Output: [R, height, width, C].
struct RegionPool {
  static constexpr std::string_view kName = "RegionPool";
  RegionPooling pooling = RegionPooling::kAlignedAverage;
  int64_t height = 1;
  int64_t width = 1;
  float scale = 1;         // From a region's units to pixels.
  int64_t samples = 0;     // Along each side of a cell; 0 means one for each pixel.
  bool half_pixel = true;  // Otherwise regions are not shifted, and are at least one pixel wide and high.
  void infer(Inference& inference) const;

  // Visits the positions that one of `cells` reads along an axis of `size` pixels, where the region runs from `low` to
  // `high`. Returns their number, which includes those that are left out for lying outside the image.
  double visit_samples(double low, double high, int64_t cell, int64_t cells, int64_t size,
                       FunctionRef<void(double position)> visit) const;
};

}  // namespace oarlock::op
