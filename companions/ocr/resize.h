// From a picture to a model's input.
#pragma once

#include <array>
#include <cstddef>

#include "companions/ocr/picture.h"

namespace oarlock::ocr {

// Each element is (pixel - mean) * scale. The arrays are in the order of the planes.
struct Colours {
  bool is_blue_first;
  std::array<float, 3> mean;
  std::array<float, 3> scale;
};

// Three planes of `size`, whose rows are `row_stride` elements apart.
struct Planes {
  float* first;
  Size size;
  size_t row_stride;
};

// Gives exactly the 8-bit values of OpenCV's INTER_LINEAR. Those of paddle_image_to_tensor are unrounded, which is
// enough to move the edge of a box or to tip a doubtful character away from what PaddleOCR reads.
void resize(const Picture& picture, const Colours& colours, const Planes& planes);

}  // namespace oarlock::ocr
