#include "core/backends/cuda/view.h"

#include <utility>

namespace oarlock::cuda {

bool View::is_dense() const {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return place().offset % 32 == 0;
}

View View::permuted(const Dims& permutation) const {
  View view = *this;
  for (int i = 0; i < rank(); ++i) {
    const int axis = permutation.empty() ? rank() - 1 - i : normalize_axis(permutation[i], rank());
    view.shape[i] = shape[axis];
    view.strides[i] = strides[axis];
  }
  return view;
}

View View::with_last_axes_swapped() const {
  View view = *this;
  std::swap(view.shape[rank() - 2], view.shape.back());
  std::swap(view.strides[rank() - 2], view.strides.back());
  return view;
}

View View::sliced(int axis, int64_t start, int64_t length, int64_t step) const {
  View view = *this;
  view.offset += start * strides[axis];
  view.shape[axis] = length;
  if (length > 1) view.strides[axis] *= step;
  return view;
}

View View::broadcast_to(const Shape& target) const {
  View view = {buffer, type, target, Dims::filled(target.rank(), 0), offset};
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1) view.strides[axis + target.rank() - rank()] = strides[axis];
  }
  return view;
}

std::optional<View> View::reshaped(const Shape& target) const {
  View view = {buffer, type, target, target, offset};
  // From the innermost axis out, deals the target's axes from a stretch of evenly spaced elements.
  int axis = rank();
  int64_t left = 1;
  int64_t stride = 1;
  for (int i = target.rank() - 1; i >= 0; --i) {
    while (left % target[i] != 0) {
      if (shape[--axis] == 1) continue;
      if (left == 1) stride = strides[axis];
      if (strides[axis] != stride * left) return std::nullopt;
      left *= shape[axis];
    }
    view.strides[i] = stride;
    stride *= target[i];
    left /= target[i];
  }
  return view;
}

}  // namespace oarlock::cuda
