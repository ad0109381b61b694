#include "cli/pictures.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "cli/engine.h"

namespace oarlock::cli {
namespace {

using namespace std::string_view_literals;

Picture blank_picture(int64_t width, int64_t height) {
  constexpr int64_t kMostPixels = int64_t{1} << 29;
  if (width * height > kMostPixels)
    throw Failure("the picture has more than " + std::to_string(kMostPixels) + " pixels");
  return {static_cast<int32_t>(width), static_cast<int32_t>(height),
          std::vector<uint8_t>(static_cast<size_t>(4 * width * height))};
}

// Models are trained on the values that files store, so gamma is ignored. libpng's simplified calls cannot do that.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view file) : rest_(file) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, read);
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Picture decode() {
    // libpng reports a failure by jumping here, so what it may leave half done is kept in members.
    if (setjmp(png_jmpbuf(png_))) throw Failure("the PNG file is damaged: " + error_);
    png_read_info(png_, info_);
    picture_ = blank_picture(png_get_image_width(png_, info_), png_get_image_height(png_, info_));
    png_set_expand(png_);
    png_set_scale_16(png_);
    png_set_gray_to_rgb(png_);
    png_set_add_alpha(png_, 255, PNG_FILLER_AFTER);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    for (int pass = 0; pass < passes; ++pass) {
      for (size_t at = 0; at < picture_.rgba.size(); at += 4 * static_cast<size_t>(picture_.width)) {
        png_read_row(png_, &picture_.rgba[at], nullptr);
      }
    }
    for (size_t at = 0; at < picture_.rgba.size(); at += 4) lay_over_white(&picture_.rgba[at]);
    return std::move(picture_);
  }

 private:
  static void lay_over_white(uint8_t* pixel) {
    if (pixel[3] == 255) return;
    for (int c = 0; c < 3; ++c) pixel[c] = static_cast<uint8_t>(255 - ((255 - pixel[c]) * pixel[3] + 127) / 255);
  }

  static void read(png_structp png, png_bytep destination, size_t size) {
    std::string_view& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, "it is truncated");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(destination), size));
  }

  static void fail(png_structp png, const char* message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  std::string_view rest_;
  std::string error_;
  Picture picture_;
  png_structp png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {});
  png_infop info_ = png_create_info_struct(png_);
};

// A printer's JPEG stores each ink inverted.
void convert_from_inks(Picture& picture) {
  for (size_t at = 0; at < picture.rgba.size(); at += 4) {
    uint8_t* pixel = &picture.rgba[at];
    for (int c = 0; c < 3; ++c) pixel[c] = static_cast<uint8_t>((pixel[c] * pixel[3] + 127) / 255);
  }
}

Picture decode_jpeg(std::string_view file) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> owner(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  tjhandle jpeg = owner.get();
  const auto* data = reinterpret_cast<const unsigned char*>(file.data());
  if (jpeg != nullptr && tj3DecompressHeader(jpeg, data, file.size()) == 0) {
    Picture picture = blank_picture(tj3Get(jpeg, TJPARAM_JPEGWIDTH), tj3Get(jpeg, TJPARAM_JPEGHEIGHT));
    const int colours = tj3Get(jpeg, TJPARAM_COLORSPACE);
    const bool has_inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
    if (tj3Decompress8(jpeg, data, file.size(), picture.rgba.data(), 0, has_inks ? TJPF_CMYK : TJPF_RGBX) == 0) {
      if (has_inks) convert_from_inks(picture);
      return picture;
    }
  }
  throw Failure(std::string("cannot decode the JPEG file: ") + tj3GetErrorStr(jpeg));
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
  uint8_t* pixel = upright.rgba.data();
  for (int32_t y = 0; y < upright.height; ++y) {
    for (int32_t x = 0; x < upright.width; ++x) {
      int64_t column = is_transposed ? y : x;
      int64_t row = is_transposed ? x : y;
      if (flips_x) column = stored.width - 1 - column;
      if (flips_y) row = stored.height - 1 - row;
      pixel = std::copy_n(stored.rgba.data() + 4 * (row * stored.width + column), 4, pixel);
    }
  }
  return upright;
}

}  // namespace

std::optional<Picture> decode_picture(std::string_view file) {
  if (file.starts_with("\x89PNG")) return PngDecoder(file).decode();
  if (file.starts_with("\xFF\xD8")) return turn_upright(decode_jpeg(file), exif_orientation(file));
  return std::nullopt;
}

}  // namespace oarlock::cli
