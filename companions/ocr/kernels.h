// The loops that visit every pixel or probability.
#pragma once

#include <cstddef>
#include <cstdint>

namespace oarlock::ocr {

// The first of equals. `count` is at least 1.
size_t index_of_largest(const float* values, size_t count);

// The first index from `start` whose value is above `threshold`, or is not; `count` if there is none.
size_t find_above(const float* values, size_t start, size_t count, float threshold);
size_t find_not_above(const float* values, size_t start, size_t count, float threshold);

struct Pixels {
  const uint8_t* top_row;
  ptrdiff_t stride;
  int32_t width;
  int32_t height;
  int32_t pixel_bytes;  // 1, 3 or 4.

  const uint8_t* at(ptrdiff_t x, ptrdiff_t y) const { return top_row + y * stride + x * pixel_bytes; }
};

// Pixel i of a row comes from (x + i * dx, y + i * dy) / (w + i * dw).
struct Ray {
  double x, dx, y, dy, w, dw;
};

// Samples as OpenCV's INTER_CUBIC does, repeating the picture's edges. It may write 3 bytes beyond the row.
void sample_row(const Pixels& source, const Ray& ray, int32_t count, uint8_t* row);

}  // namespace oarlock::ocr
