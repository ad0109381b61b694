#pragma once

#include <paddle/image.h>

#include <cstdint>
#include <memory>

#include "companions/ocr/geometry.h"
#include "companions/ocr/kernels.h"

namespace oarlock::ocr {

struct Size {
  int32_t width = 0;
  int32_t height = 0;

  double proportion() const { return static_cast<double>(width) / height; }
  friend bool operator==(Size, Size) = default;
};

// That of Picture::crop(box).
Size crop_size(const Box& box);

// The caller's pixels, or some that were made from them. A copy shares them.
class Picture {
 public:
  // Checks the caller's description.
  explicit Picture(const paddle_image* image);

  Size size() const { return {pixels_.width, pixels_.height}; }
  const Pixels& pixels() const { return pixels_; }
  bool is_blue_first() const { return is_blue_first_; }

  // What lies in a box of whole pixels of this picture, straightened.
  Picture crop(const Box& box) const;
  // By one or two quarters of a circle, anticlockwise.
  Picture turned(int quarters) const;

 private:
  // Gives this picture pixels of its own, for the caller to fill.
  uint8_t* allocate(Size size);

  Pixels pixels_ = {};
  bool is_blue_first_ = false;
  std::shared_ptr<uint8_t[]> storage_;
};

}  // namespace oarlock::ocr
