#include "core/graph/ops/image.h"

#include <cmath>

#include "core/graph/ops/resampling.h"
#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

void set_spatial_output(Inference& inference, Shape shape, const Dims& spatial) {
  std::copy(spatial.begin(), spatial.end(), shape.begin() + 1);
  inference.set_output(0, {inference.input(0).dtype, shape});
}

int64_t scaled_size(double size) {
  if (!(size >= 0 && size < 0x1p53)) fail(ErrorCode::kInvalidArgument, "a resized axis would have size ", size);
  return static_cast<int64_t>(size);
}

void resize_to_sizes(const Resize& resize, const Tensor& sizes, Shape& shape) {
  const Dims wanted = to_dims(sizes);
  if (!wanted.is_known()) fail(ErrorCode::kInvalidArgument, "the sizes must not be negative");
  const double common = resize.aspect == AspectPolicy::kStretch ? 0 : common_scale(resize, shape, sizes);
  for (int i = 0; i < wanted.rank(); ++i) {
    int64_t& size = shape[static_cast<int>(resize.axes[i])];
    if (size == 0 && wanted[i] != 0) fail(ErrorCode::kInvalidArgument, "an empty axis cannot be resized");
    if (resize.aspect == AspectPolicy::kStretch) {
      size = wanted[i];
    } else {
      size = common < 0 ? kUnknownDim : scaled_size(std::round(common * static_cast<double>(size)));
    }
  }
}

void resize_by_scales(const Resize& resize, const Tensor& scales, Shape& shape) {
  for (int i = 0; i < resize.axes.rank(); ++i) {
    const float scale = scales.data<float>()[i];
    if (!(scale > 0) || std::isinf(scale)) fail(ErrorCode::kInvalidArgument, "a scale must be positive, not ", scale);
    int64_t& size = shape[static_cast<int>(resize.axes[i])];
    // The product is rounded to float32, as other runtimes do, so that 10 x 0.7 is 7.
    if (size != kUnknownDim && scale != 1) size = scaled_size(static_cast<float>(static_cast<double>(size) * scale));
  }
}

}  // namespace

void Pool::infer(Inference& inference) const {
  const Shape x = ranked_input(inference, 0, window.rank() + 2, "input");
  set_spatial_output(inference, x, place(window, x.slice(1, x.rank() - 1)).output);
}

void AdaptivePool::infer(Inference& inference) const {
  const Shape x = ranked_input(inference, 0, output.rank() + 2, "input");
  for (int axis = 0; axis < output.rank(); ++axis) {
    inference.require(output[axis] >= 1 && output[axis] <= INT32_MAX && x[axis + 1] != 0, "an input of shape ", x,
                      " cannot be pooled to ", output);
  }
  set_spatial_output(inference, x, output);
}

void Resize::infer(Inference& inference) const {
  TensorType result = inference.input(0);
  const bool by_sizes = inference.has_input(kSizesInput);
  inference.require(by_sizes != inference.has_input(kScalesInput), "it needs either sizes or scales");
  inference.require(axes.is_known(), "its axes must not be negative");
  if (by_sizes) unify(index_count(inference, kSizesInput, "sizes"), axes.rank(), "numbers of sizes and axes");
  require_vector(inference, kScalesInput, DType::kFloat32, axes.rank(), "scales");
  if (coordinates == Coordinates::kCropAndResize) {
    require_vector(inference, kRegionInput, DType::kFloat32, int64_t{2} * axes.rank(), "region");
    inference.input(kRegionInput);
  }
  if (result.shape) {
    axis_mask(axes, result.shape->rank());
    const Tensor* target = inference.value(by_sizes ? kSizesInput : kScalesInput);
    if (target == nullptr) {
      for (const int64_t axis : axes) (*result.shape)[static_cast<int>(axis)] = kUnknownDim;
    } else {
      (by_sizes ? resize_to_sizes : resize_by_scales)(*this, *target, *result.shape);
    }
  }
  inference.set_output(0, result);
}

}  // namespace oarlock::op
