#include "core/base/text.h"

#include <array>
#include <charconv>

namespace oarlock {

void append_text(std::string& text, double part) {
  std::array<char, 32> digits{};
  const auto written = std::to_chars(digits.data(), digits.data() + digits.size(), static_cast<float>(part));
  text.append(digits.data(), written.ptr);
}

std::string quote(std::string_view name) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string text = "'";
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7f) {
      text += concat("\\x", kHex[byte >> 4], kHex[byte & 15]);
    } else {
      text += letter;
    }
  }
  return text + "'";
}

}  // namespace oarlock
