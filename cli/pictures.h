// PNG and JPEG files.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace oarlock::cli {

struct Picture {
  int32_t width = 0;
  int32_t height = 0;
  std::vector<uint8_t> rgba = {};  // The fourth byte means nothing.
};

// Nothing if the file is neither. A photograph is turned the way that its EXIF data says.
std::optional<Picture> decode_picture(std::string_view file);

}  // namespace oarlock::cli
