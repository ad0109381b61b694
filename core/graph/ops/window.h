// The geometry that convolution and pooling share.
#pragma once

#include "core/base/shape.h"

namespace oarlock::op {

enum class Padding : uint8_t {
  kExplicit,
  kSameUpper,  // As much as gives ceil(size / stride) outputs; an odd one goes at the end.
  kSameLower,  // Likewise, with the odd one at the start.
};

enum class Rounding : uint8_t {
  kFloor,
  kCeil,        // Keeps a last window that hangs over the end of the padding.
  kCeilInside,  // Likewise, unless it would start after the input's last element.
  kTowardZero,  // As kFloor, but a lone window may hang over the end by less than a stride.
};

// Each Dims has one entry for each spatial axis.
struct Window {
  Dims kernel;
  Dims strides;
  Dims dilations;
  Dims pads_begin;  // Read only with Padding::kExplicit.
  Dims pads_end;
  Padding padding = Padding::kExplicit;
  Rounding rounding = Rounding::kFloor;

  // Strides and dilations of 1, and no padding.
  static Window dense(const Dims& kernel);
  int rank() const { return kernel.rank(); }
  // The distance that the dilated kernel covers.
  int64_t extent(int axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  friend bool operator==(const Window&, const Window&) = default;
};

// Fails unless the window is well formed and has `rank` spatial axes.
void check(const Window& window, int rank);

// A window placed on an input: its padding made explicit, and the spatial size of the result.
struct Placement {
  Dims pads_begin;
  Dims pads_end;
  Dims output;
};

// `input` holds the spatial axes alone. An unknown axis gives an unknown output. Fails on a malformed window
// or an input that is too small for it.
Placement place(const Window& window, const Dims& input);

}  // namespace oarlock::op
