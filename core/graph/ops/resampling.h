// Resize is separable, so every back end runs it from the same tables.
#pragma once

#include <vector>

#include "core/base/tensor.h"
#include "core/graph/ops/image.h"

namespace oarlock::op {

// Along `axis`, output i is the sum over t < taps of weights[i * taps + t] * input[indices[i * taps + t]].
struct AxisSampling {
  int axis = 0;
  size_t taps = 1;
  std::vector<int64_t> indices;  // Always inside the input.
  std::vector<double> weights;
  std::vector<bool> outside;  // Outputs that take Resize::extrapolation instead; empty if there are none.
};

// The weight that linear or cubic interpolation gives a pixel at `distance`.
double filter(const Resize& resize, double distance);

// The one scale that keeps the aspect ratio under the operator's policy; negative if an input axis is unknown.
double common_scale(const Resize& resize, const Shape& input, const Tensor& sizes);

// One table for each axis that changes. The three tensors are the operator's optional inputs, or null.
std::vector<AxisSampling> sample_axes(const Resize& resize, const Shape& input, const Shape& output,
                                      const Tensor* sizes, const Tensor* scales, const Tensor* region);

}  // namespace oarlock::op
