#pragma once

#include <optional>

#include "core/backends/cuda/plan.h"

namespace oarlock::cuda {

// A tensor on the device. Transposes, slices and broadcasts only make new views: the elements move when a kernel
// cannot read them where they are.
struct View {
  size_t buffer = kNoBuffer;
  DType type = DType::kFloat32;  // As stored, which for a float32 value may be float16.
  Shape shape;
  Dims strides;
  int64_t offset = 0;

  bool defined() const { return buffer != kNoBuffer; }
  int rank() const { return shape.rank(); }
  int size(int axis) const { return static_cast<int>(shape[axis < 0 ? axis + rank() : axis]); }
  int stride(int axis) const { return static_cast<int>(strides[axis < 0 ? axis + rank() : axis]); }
  int count(int first, int last) const { return static_cast<int>(shape.count(first, last)); }
  Place place() const { return {buffer, static_cast<size_t>(offset) * size_of(type)}; }
  // Row-major, without gaps, and aligned for the widest loads.
  bool is_dense() const;

  View permuted(const Dims& permutation) const;
  View with_last_axes_swapped() const;
  View sliced(int axis, int64_t start, int64_t length, int64_t step = 1) const;
  View broadcast_to(const Shape& target) const;
  // Empty if no strides can express it.
  std::optional<View> reshaped(const Shape& target) const;
};

}  // namespace oarlock::cuda
