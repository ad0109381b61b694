#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace oarlock::ocr {

struct Character {
  char32_t code = 0;
  size_t size = 0;  // In bytes.
};

// Its code is 0 if `text` is empty or does not start with well-formed UTF-8.
Character first_character(std::string_view text);

// Empty for 0 and for what is not a character.
std::string to_utf8(char32_t code);

}  // namespace oarlock::ocr
