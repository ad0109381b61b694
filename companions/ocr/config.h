// The inference.yml that PaddleOCR exports with a model.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "companions/ocr/source.h"

namespace oarlock::ocr {

// Reads as much of YAML as PaddleOCR writes: nested lists and maps, in block or flow style, of scalars that are plain
// or quoted and keep to one line. Aliases are not followed.
class Config {
 public:
  Config() = default;
  // `name` is for messages.
  Config(std::string_view text, const std::string& name);
  // Empty if the model has none.
  static Config beside(const Source& model);

  const std::string& name() const { return name_; }
  // The scalars, in order, that lie directly under a key such as "image_shape", wherever that is.
  std::span<const std::string> values(std::string_view key) const;
  // One of those as a whole number, or 0.
  int number(std::string_view key, size_t index) const;

 private:
  std::string name_;
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

}  // namespace oarlock::ocr
