// Walks several tensors of one shape together, each with its own strides.
#pragma once

#include <array>

#include "core/backends/cpu/work.h"
#include "core/base/shape.h"

namespace oarlock::cpu {

// Axes of size 1 are dropped and neighbours that every tensor steps through evenly are merged. The last two axes
// that remain are left to a kernel, as its rows and columns.
template <size_t kTensors>
class StridedLoop {
 public:
  using Offsets = std::array<ptrdiff_t, kTensors>;

  StridedLoop(const Shape& shape, const std::array<Dims, kTensors>& strides) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == 1) continue;
      bool merges = !shape_.empty();
      for (size_t t = 0; merges && t < kTensors; ++t) merges = strides_[t].back() == strides[t][axis] * shape[axis];
      if (!merges) add_axis(shape_.rank());
      shape_.back() *= shape[axis];
      for (size_t t = 0; t < kTensors; ++t) strides_[t].back() = strides[t][axis];
    }
    while (shape_.rank() < 2) add_axis(0);
  }

  size_t columns() const { return static_cast<size_t>(shape_.back()); }
  // Those of all the outer axes together.
  size_t total_rows() const { return static_cast<size_t>(shape_.count(0, shape_.rank() - 1)); }
  ptrdiff_t column_stride(size_t tensor) const { return static_cast<ptrdiff_t>(strides_[tensor].back()); }
  ptrdiff_t row_stride(size_t tensor) const { return static_cast<ptrdiff_t>(strides_[tensor][shape_.rank() - 2]); }

  // Makes an axis along which `tensor` is contiguous the rows, if there is one outside the columns.
  void prefer_rows_of(size_t tensor) {
    const int rows = shape_.rank() - 2;
    for (int axis = 0; axis < rows; ++axis) {
      if (strides_[tensor][axis] != 1) continue;
      std::swap(shape_[axis], shape_[rows]);
      for (Dims& strides : strides_) std::swap(strides[axis], strides[rows]);
      return;
    }
  }

  // Calls visit(offsets, rows) for runs of evenly spaced rows that together cover `range` of total_rows().
  template <class Visit>
  void for_each(Range range, const Visit& visit) const {
    const int inner = shape_.rank() - 2;
    Dims position = shape_;
    Offsets offsets{};
    auto rest = static_cast<int64_t>(range.begin);
    for (int axis = inner; axis >= 0; --axis) {
      position[axis] = rest == 0 ? 0 : rest % shape_[axis];
      rest = rest == 0 ? 0 : rest / shape_[axis];
      advance(offsets, axis, position[axis]);
    }
    while (range.begin < range.end) {
      const size_t rows = std::min(range.size(), static_cast<size_t>(shape_[inner] - position[inner]));
      visit(offsets, rows);
      range.begin += rows;
      for (int axis = inner; axis > 0; --axis) {
        advance(offsets, axis, -position[axis]);
        position[axis] = 0;
        if (position[axis - 1] + 1 == shape_[axis - 1]) continue;
        ++position[axis - 1];
        advance(offsets, axis - 1, 1);
        break;
      }
    }
  }

 private:
  void add_axis(int axis) {
    shape_.insert(axis, 1);
    for (Dims& strides : strides_) strides.insert(axis, 0);
  }

  void advance(Offsets& offsets, int axis, int64_t steps) const {
    for (size_t t = 0; t < kTensors; ++t) offsets[t] += static_cast<ptrdiff_t>(steps * strides_[t][axis]);
  }

  Shape shape_;
  std::array<Dims, kTensors> strides_;
};

}  // namespace oarlock::cpu
