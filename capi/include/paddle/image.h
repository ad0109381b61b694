// From 8-bit pixels to a model's input, in one call: crop, resize, pad, reorder and normalise.
#ifndef PADDLE_CAPI_IMAGE_H
#define PADDLE_CAPI_IMAGE_H

#include "status.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

// The order of a pixel's bytes in memory. Alpha is ignored.
typedef int32_t paddle_pixel_format;
enum paddle_pixel_format_values {
  PADDLE_PIXEL_FORMAT_RGB = 0,
  PADDLE_PIXEL_FORMAT_BGR = 1,
  PADDLE_PIXEL_FORMAT_RGBA = 2,
  PADDLE_PIXEL_FORMAT_BGRA = 3,
  PADDLE_PIXEL_FORMAT_GRAY = 4
};

// What happens when the picture's proportions are not the tensor's.
typedef int32_t paddle_fit;
enum paddle_fit_values {
  PADDLE_FIT_STRETCH = 0,
  PADDLE_FIT_COVER = 1,        // Fill the tensor from the middle of the picture.
  PADDLE_FIT_PAD = 2,          // Centre the whole picture, and pad on both sides.
  PADDLE_FIT_PAD_TOP_LEFT = 3  // Put the whole picture at the top left, and pad the rest.
};

// Pixel centres lie at half-integer coordinates in all of them.
typedef int32_t paddle_filter;
enum paddle_filter_values {
  PADDLE_FILTER_LINEAR = 0,    // Two samples along each axis, as OpenCV's INTER_LINEAR.
  PADDLE_FILTER_NEAREST = 1,   // The pixel under the centre.
  PADDLE_FILTER_ANTIALIAS = 2  // A triangle that widens when shrinking, as Pillow's BILINEAR.
};

typedef int32_t paddle_layout;
enum paddle_layout_values { PADDLE_LAYOUT_NCHW = 0, PADDLE_LAYOUT_NHWC = 1 };

typedef int32_t paddle_channel_order;
enum paddle_channel_order_values { PADDLE_CHANNEL_ORDER_RGB = 0, PADDLE_CHANNEL_ORDER_BGR = 1 };

// Pixels in the caller's memory.
typedef struct paddle_image {
  uint32_t struct_size;
  paddle_pixel_format format;
  const void* pixels;  // The top row.
  int32_t width;
  int32_t height;
  // The bytes from one row to the row below it: negative for a bottom-up Windows bitmap, or 0 if there are no gaps.
  int32_t stride;
} paddle_image;

// Each element is (pixel - mean) * scale, with pixels from 0 to 255. The arrays are in the tensor's channel order.
typedef struct paddle_image_options {
  uint32_t struct_size;
  // The part of the picture to use. A width or height of 0 reaches the picture's edge.
  int32_t crop_x;
  int32_t crop_y;
  int32_t crop_width;
  int32_t crop_height;
  paddle_fit fit;
  paddle_filter filter;
  paddle_layout layout;
  paddle_channel_order channel_order;
  float mean[3];
  float scale[3];  // 0 means 1.
  float pad[3];    // The pixel value of the padding, which is normalised like any other.
} paddle_image_options;

// Takes a point of the tensor, such as the corner of a detected box, back to the picture:
// picture_x = tensor_x * scale_x + offset_x.
typedef struct paddle_image_mapping {
  uint32_t struct_size;
  float scale_x;
  float scale_y;
  float offset_x;
  float offset_y;
} paddle_image_mapping;

// Fills entry `slot` of `batch`: a float32 or uint8 host tensor with four axes and 1 or 3 channels. Colour becomes grey
// by the weights of ITU-R BT.601; uint8 is rounded and saturated. `mapping` may be NULL. The work is done on the
// calling thread, and several threads may fill different slots of one batch at once.
PD_API paddle_status* PD_CALL paddle_image_to_tensor(const paddle_image* image, const paddle_image_options* options,
                                                     paddle_tensor* batch, uint32_t slot,
                                                     paddle_image_mapping* mapping);

#ifdef __cplusplus
}
#endif

#endif
