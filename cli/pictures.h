// PNG and JPEG files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/engine.h"

namespace oarlock::cli {

struct Picture {
  int32_t width = 0;
  int32_t height = 0;
  std::vector<uint8_t> rgba = {};  // The fourth byte means nothing.

  paddle_image image() const { return {sizeof(paddle_image), PADDLE_PIXEL_FORMAT_RGBA, rgba.data(), width, height}; }
};

// Nothing if the file is neither. A photograph is turned the way that its EXIF data says.
std::optional<Picture> decode_picture(std::string_view file);

// The same from a path, which its errors name.
Picture read_picture(const std::string& path);

// As JPEG if the extension says so, and otherwise as PNG.
void write_picture(const std::string& path, const Picture& picture);

// The files of a folder that are pictures by extension or by content, those of kinds that we cannot decode too: they
// are to be reported, not passed over. Fails if there is none.
std::vector<std::string> pictures_in(const std::string& folder);

}  // namespace oarlock::cli
