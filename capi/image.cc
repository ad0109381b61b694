#include "paddle/image.h"

#include "capi/boundary.h"
#include "capi/handles.h"
#include "core/image/image.h"

using namespace oarlock;
using namespace oarlock::capi;
using namespace oarlock::image;

namespace {

Picture read_picture(const paddle_image* given) {
  const paddle_image picture = read_struct(not_null(given, "image"), "image");
  return {read_enum(picture.format, PixelFormat::kGray, "pixel format"),
          static_cast<const uint8_t*>(not_null(picture.pixels, "image.pixels")), picture.width, picture.height,
          picture.stride};
}

Options read_options(const paddle_image_options* given) {
  const paddle_image_options options = read_struct(given, "options");
  Options known = {{options.crop_x, options.crop_y, options.crop_width, options.crop_height},
                   read_enum(options.fit, Fit::kPadTopLeft, "fit"),
                   read_enum(options.filter, Filter::kAntialias, "filter"),
                   read_enum(options.layout, Layout::kNhwc, "layout"),
                   read_enum(options.channel_order, ChannelOrder::kBgr, "channel order")};
  for (size_t c = 0; c < 3; ++c) {
    known.mean[c] = options.mean[c];
    known.scale[c] = options.scale[c] == 0 ? 1 : options.scale[c];
    known.pad[c] = options.pad[c];
  }
  return known;
}

}  // namespace

paddle_status* paddle_image_to_tensor(const paddle_image* image, const paddle_image_options* options,
                                      paddle_tensor* batch, uint32_t slot, paddle_image_mapping* mapping) {
  return guard([&] {
    const size_t mapping_size = mapping ? shared_size(mapping->struct_size, sizeof *mapping, "mapping") : 0;
    const Mapping exact = to_tensor(read_picture(image), read_options(options), not_null(batch, "batch")->tensor, slot);
    if (mapping == nullptr) return;
    const paddle_image_mapping rounded = {mapping->struct_size, static_cast<float>(exact.scale_x),
                                          static_cast<float>(exact.scale_y), static_cast<float>(exact.offset_x),
                                          static_cast<float>(exact.offset_y)};
    std::memcpy(mapping, &rounded, mapping_size);
  });
}
