// Where a model or a dictionary comes from.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace oarlock::ocr {

struct Source {
  std::string name;                            // A UTF-8 path, unless there are bytes.
  std::optional<std::string_view> bytes = {};  // The caller's.
};

// The whole of a UTF-8 file, without its byte order mark and with "\n" for each "\r\n".
std::string read_text(const Source& source);

// The inference.yml that PaddleOCR exports with a model, if it is there.
std::optional<Source> config_beside(const Source& model);

}  // namespace oarlock::ocr
