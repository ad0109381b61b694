#include "cli/pictures.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "cli/files.h"

namespace oarlock::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPngMagic = "\x89PNG", kJpegMagic = "\xFF\xD8";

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

  // Empty if the file has none before its pixels.
  std::string_view exif() const {
    png_uint_32 size = 0;
    png_bytep data = nullptr;
    png_get_eXIf_1(png_, info_, &size, &data);
    return {reinterpret_cast<const char*>(data), size};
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

std::string_view exif_of(std::string_view jpeg) {
  constexpr uint32_t kPadding = 0xFFFF, kStartOfScan = 0xFFDA, kExifSegment = 0xFFE1;
  for (size_t at = 2; at + 4 <= jpeg.size();) {
    const uint32_t marker = number_at(jpeg, at, 2, true);
    if (marker == kStartOfScan) break;
    if (marker == kExifSegment && jpeg.substr(at + 4, 6) == "Exif\0\0"sv) return jpeg.substr(at + 10);
    at += marker == kPadding ? 1 : 2 + number_at(jpeg, at + 2, 2, true);
  }
  return {};
}

// From 1, which is upright, to 8.
uint32_t orientation_in(std::string_view exif) {
  constexpr uint32_t kOrientationTag = 0x0112;
  const bool is_big_endian = exif.starts_with("MM");
  const size_t directory = number_at(exif, 4, 4, is_big_endian);
  for (size_t i = 0; i < number_at(exif, directory, 2, is_big_endian); ++i) {
    const size_t entry = directory + 2 + 12 * i;
    if (number_at(exif, entry, 2, is_big_endian) == kOrientationTag)
      return number_at(exif, entry + 8, 2, is_big_endian);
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
  // In strips, so that the columns which a quarter turn reads stay in the cache.
  constexpr int64_t kStrip = 64;
  for (int64_t left = 0; left < upright.width; left += kStrip) {
    for (int64_t y = 0; y < upright.height; ++y) {
      for (int64_t x = left; x < std::min<int64_t>(left + kStrip, upright.width); ++x) {
        int64_t column = is_transposed ? y : x;
        int64_t row = is_transposed ? x : y;
        if (flips_x) column = stored.width - 1 - column;
        if (flips_y) row = stored.height - 1 - row;
        std::memcpy(upright.rgba.data() + 4 * (y * upright.width + x),
                    stored.rgba.data() + 4 * (row * stored.width + column), 4);
      }
    }
  }
  return upright;
}

std::string encode_jpeg(const Picture& picture) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> owner(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  tjhandle jpeg = owner.get();
  size_t size = tj3JPEGBufSize(picture.width, picture.height, TJSAMP_444);
  std::string file(size, 0);
  auto* data = reinterpret_cast<unsigned char*>(file.data());
  if (jpeg == nullptr || tj3Set(jpeg, TJPARAM_QUALITY, 92) != 0 || tj3Set(jpeg, TJPARAM_SUBSAMP, TJSAMP_444) != 0 ||
      tj3Set(jpeg, TJPARAM_NOREALLOC, 1) != 0 ||
      tj3Compress8(jpeg, picture.rgba.data(), picture.width, 0, picture.height, TJPF_RGBX, &data, &size) != 0) {
    throw Failure(std::string("cannot encode a JPEG file: ") + tj3GetErrorStr(jpeg));
  }
  file.resize(size);
  return file;
}

std::string encode_png(const Picture& picture) {
  std::vector<uint8_t> rgb(picture.rgba.size() / 4 * 3);
  for (size_t i = 0; i < rgb.size() / 3; ++i) std::memcpy(&rgb[3 * i], &picture.rgba[4 * i], 3);
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<png_uint_32>(picture.width),
                     .height = static_cast<png_uint_32>(picture.height),
                     .format = PNG_FORMAT_RGB,
                     .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, 0);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, rgb.data(), 0, nullptr) == 0) {
    throw Failure(std::string("cannot encode a PNG file: ") + image.message);
  }
  file.resize(size);
  return file;
}

bool is_picture(const std::string& path) {
  constexpr std::string_view kExtensions[] = {".png", ".jpg",  ".jpeg", ".jfif", ".avif", ".bmp",
                                              ".gif", ".heic", ".heif", ".tif",  ".tiff", ".webp"};
  if (std::ranges::count(kExtensions, extension_of(path)) > 0) return true;
  try {
    const std::string head = read_file(path, kPngMagic.size());
    return head.starts_with(kPngMagic) || head.starts_with(kJpegMagic);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<Picture> decode_picture(std::string_view file) {
  if (file.starts_with(kJpegMagic)) return turn_upright(decode_jpeg(file), orientation_in(exif_of(file)));
  if (!file.starts_with(kPngMagic)) return std::nullopt;
  PngDecoder png(file);
  Picture stored = png.decode();
  return turn_upright(std::move(stored), orientation_in(png.exif()));
}

Picture read_picture(const std::string& path) {
  const std::string file = read_file(path);
  try {
    if (std::optional<Picture> picture = decode_picture(file)) return std::move(*picture);
    throw Failure("it is not a PNG or JPEG file");
  } catch (const Error& failure) {
    throw Failure("'" + path + "': " + failure.what());
  }
}

void write_picture(const std::string& path, const Picture& picture) {
  const std::string extension = extension_of(path);
  write_file(path, extension == ".jpg" || extension == ".jpeg" ? encode_jpeg(picture) : encode_png(picture));
}

std::vector<std::string> pictures_in(const std::string& folder) {
  std::vector<std::string> paths = files_in(folder);
  std::erase_if(paths, [](const std::string& path) { return !is_picture(path); });
  if (paths.empty()) throw Failure("the folder '" + folder + "' holds no pictures; its subfolders are not searched");
  return paths;
}

}  // namespace oarlock::cli
