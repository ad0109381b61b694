#include "cli/pictures.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <memory>
#include <string>

#include "cli/engine.h"

namespace oarlock::cli {
namespace {

using namespace std::string_view_literals;

Picture blank_picture(int64_t width, int64_t height) {
  constexpr int64_t kMostPixels = int64_t{1} << 29;
  if (width * height > kMostPixels)
    throw Failure("the picture has more than " + std::to_string(kMostPixels) + " pixels");
  return {static_cast<int32_t>(width), static_cast<int32_t>(height),
          std::vector<uint8_t>(static_cast<size_t>(3 * width * height))};
}

Picture decode_png(std::string_view file) {
  png_image png = {.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> owner(&png, png_image_free);
  if (png_image_begin_read_from_memory(&png, file.data(), file.size())) {
    Picture picture = blank_picture(png.width, png.height);
    png.format = PNG_FORMAT_RGB;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // Sixteen bits are not taken for linear light.
    const png_color white = {255, 255, 255};
    if (png_image_finish_read(&png, &white, picture.rgb.data(), 0, nullptr)) return picture;
  }
  throw Failure(std::string("the PNG file is damaged: ") + png.message);
}

Picture decode_jpeg(std::string_view file) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> decoder(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  const auto* data = reinterpret_cast<const unsigned char*>(file.data());
  if (decoder && tj3DecompressHeader(decoder.get(), data, file.size()) == 0) {
    Picture picture =
        blank_picture(tj3Get(decoder.get(), TJPARAM_JPEGWIDTH), tj3Get(decoder.get(), TJPARAM_JPEGHEIGHT));
    if (tj3Decompress8(decoder.get(), data, file.size(), picture.rgb.data(), 0, TJPF_RGB) == 0) return picture;
  }
  throw Failure(std::string("cannot decode the JPEG file: ") + tj3GetErrorStr(decoder.get()));
}

// 0 beyond the end.
uint32_t number_at(std::string_view bytes, size_t offset, size_t size, bool is_big_endian) {
  if (offset > bytes.size() || size > bytes.size() - offset) return 0;
  uint32_t value = 0;
  for (size_t i = 0; i < size; ++i)
    value = value << 8 | static_cast<uint8_t>(bytes[offset + (is_big_endian ? i : size - 1 - i)]);
  return value;
}

// From 1, which is upright, to 8.
uint32_t exif_orientation(std::string_view jpeg) {
  constexpr uint32_t kStartOfScan = 0xFFDA, kExifSegment = 0xFFE1, kOrientationTag = 0x0112;
  for (size_t at = 2; at + 4 <= jpeg.size(); at += 2 + number_at(jpeg, at + 2, 2, true)) {
    const uint32_t marker = number_at(jpeg, at, 2, true);
    if (marker == kStartOfScan) break;
    if (marker != kExifSegment || jpeg.substr(at + 4, 6) != "Exif\0\0"sv) continue;
    const std::string_view tiff = jpeg.substr(at + 10);
    const bool is_big_endian = tiff.starts_with("MM");
    const size_t directory = number_at(tiff, 4, 4, is_big_endian);
    for (size_t i = 0; i < number_at(tiff, directory, 2, is_big_endian); ++i) {
      const size_t entry = directory + 2 + 12 * i;
      if (number_at(tiff, entry, 2, is_big_endian) == kOrientationTag)
        return number_at(tiff, entry + 8, 2, is_big_endian);
    }
  }
  return 1;
}

Picture turn_upright(Picture stored, uint32_t orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool is_transposed = orientation >= 5;
  const bool flips_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flips_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Picture upright =
      is_transposed ? blank_picture(stored.height, stored.width) : blank_picture(stored.width, stored.height);
  uint8_t* pixel = upright.rgb.data();
  for (int32_t y = 0; y < upright.height; ++y) {
    for (int32_t x = 0; x < upright.width; ++x) {
      int64_t column = is_transposed ? y : x;
      int64_t row = is_transposed ? x : y;
      if (flips_x) column = stored.width - 1 - column;
      if (flips_y) row = stored.height - 1 - row;
      pixel = std::copy_n(stored.rgb.data() + 3 * (row * stored.width + column), 3, pixel);
    }
  }
  return upright;
}

}  // namespace

std::optional<Picture> decode_picture(std::string_view file) {
  if (file.starts_with("\x89PNG")) return decode_png(file);
  if (file.starts_with("\xFF\xD8")) return turn_upright(decode_jpeg(file), exif_orientation(file));
  return std::nullopt;
}

}  // namespace oarlock::cli
