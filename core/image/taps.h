// The geometry of a resize, one axis at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/image/image.h"

namespace oarlock::image {

// The most floats that a kernel handles at once. Tables and scratch rows are padded to a multiple of it.
constexpr size_t kWidestVector = 16;

// Elements [first, first + count) of the tensor's axis show the pixels from `start` on. The rest is padding.
struct Placement {
  size_t first;
  size_t count;
  double start;
  double step;  // Pixels for each element.
};

// The horizontal and the vertical placement of a picture in a tensor.
std::pair<Placement, Placement> place(Fit fit, const Rectangle& picture, size_t tensor_width, size_t tensor_height);

// Element i is the sum over k < count of weights[k * padded_size + i] * pixel[firsts[i] + k].
struct Taps {
  Taps(Filter filter, const Placement& placement, int32_t pixels);

  size_t padded_size;
  size_t count;
  bool is_copy;  // Element i is just pixel firsts[0] + i.
  std::vector<int32_t> firsts;
  std::vector<float> weights;  // Padded with zeros to an even number of taps.
};

}  // namespace oarlock::image
