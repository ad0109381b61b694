#include "companions/ocr/picture.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "companions/ocr/error.h"

namespace oarlock::ocr {
namespace {

// The engine knows the rules for a picture, and shrinking one to a single pixel applies them at no cost.
void check_description(const paddle_image* image) {
  uint8_t pixel = 0;
  throw_if_failed(paddle_image_to_tensor(image, nullptr, Tensor::wrap(&pixel, 1, {1, 1, 1, 1}).get(), 0, nullptr));
}

bool is_upright_rectangle(const Box& box) {
  return box[0].y == box[1].y && box[1].x == box[2].x && box[2].y == box[3].y && box[3].x == box[0].x &&
         box[0].x < box[2].x && box[0].y < box[2].y;
}

template <size_t kBytes>
void gather(const uint8_t* first, ptrdiff_t across, ptrdiff_t down, Size size, uint8_t* out) {
  for (ptrdiff_t y = 0; y < size.height; ++y) {
    for (ptrdiff_t x = 0; x < size.width; ++x, out += kBytes) std::memcpy(out, first + (y * down + x * across), kBytes);
  }
}

}  // namespace

Size crop_size(const Box& box) {
  return {static_cast<int32_t>(std::max(distance(box[0], box[1]), distance(box[3], box[2]))),
          static_cast<int32_t>(std::max(distance(box[0], box[3]), distance(box[1], box[2])))};
}

Picture::Picture(const paddle_image* image) {
  check_description(image);
  paddle_image known = {};
  std::memcpy(&known, image, std::min<size_t>(image->struct_size, sizeof known));
  is_blue_first_ = known.format == PADDLE_PIXEL_FORMAT_BGR || known.format == PADDLE_PIXEL_FORMAT_BGRA;
  const int32_t bytes = known.format == PADDLE_PIXEL_FORMAT_GRAY ? 1 : known.format >= PADDLE_PIXEL_FORMAT_RGBA ? 4 : 3;
  const int32_t stride = known.stride != 0 ? known.stride : known.width * bytes;
  pixels_ = {static_cast<const uint8_t*>(known.pixels), stride, known.width, known.height, bytes};
}

uint8_t* Picture::allocate(Size size) {
  const int64_t stride = int64_t{size.width} * pixels_.pixel_bytes;
  const int64_t bytes = stride * size.height + 3;  // See sample_row.
  if (bytes > PTRDIFF_MAX - 1) throw std::bad_alloc();
  storage_.reset(new uint8_t[static_cast<size_t>(bytes)]);
  pixels_ = {storage_.get(), static_cast<ptrdiff_t>(stride), size.width, size.height, pixels_.pixel_bytes};
  return storage_.get();
}

Picture Picture::crop(const Box& box) const {
  const Size size = crop_size(box);
  Picture part = *this;
  if (is_upright_rectangle(box)) {
    const uint8_t* corner = pixels_.at(static_cast<ptrdiff_t>(box[0].x), static_cast<ptrdiff_t>(box[0].y));
    part.pixels_ = {corner, pixels_.stride, size.width, size.height, pixels_.pixel_bytes};
    return part;
  }
  // The perspective that takes (u, v) of the unit square to (box[0] + u * across + v * down) / (1 + u * g + v * h).
  const Point right_side = box[1] - box[2], bottom_side = box[3] - box[2];
  const Point skew = box[0] - box[1] + box[2] - box[3];
  const double g = cross(skew, bottom_side) / cross(right_side, bottom_side);
  const double h = cross(right_side, skew) / cross(right_side, bottom_side);
  const Point across = (box[1] * (1 + g) - box[0]) * (1.0 / size.width);
  const Point down = box[3] * (1 + h) - box[0];
  uint8_t* row = part.allocate(size);
  for (int32_t y = 0; y < size.height; ++y, row += part.pixels_.stride) {
    const double v = static_cast<double>(y) / size.height;
    const Point start = box[0] + down * v;
    sample_row(pixels_, {start.x, across.x, start.y, across.y, 1 + v * h, g / size.width}, size.width, row);
  }
  return part;
}

Picture Picture::turned(int quarters) const {
  const bool is_half = quarters == 2;
  const Size new_size = is_half ? size() : Size{pixels_.height, pixels_.width};
  const ptrdiff_t bytes = pixels_.pixel_bytes;
  Picture result = *this;
  (bytes == 1   ? gather<1>
   : bytes == 3 ? gather<3>
                : gather<4>)(pixels_.at(pixels_.width - 1, is_half ? pixels_.height - 1 : 0),
                             is_half ? -bytes : pixels_.stride, is_half ? -pixels_.stride : -bytes, new_size,
                             result.allocate(new_size));
  return result;
}

}  // namespace oarlock::ocr
