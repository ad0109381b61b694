#include "companions/ocr/unicode.h"

#include <bit>
#include <cstdint>

namespace oarlock::ocr {
namespace {

size_t encoded_size(char32_t code) {
  if (code == 0 || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return 0;
  return code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
}

}  // namespace

Character first_character(std::string_view text) {
  if (text.empty()) return {};
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const auto size = static_cast<size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return {};
  char32_t code = lead & (0x7FU >> size);
  for (const char c : text.substr(1, size - 1)) {
    const auto byte = static_cast<uint8_t>(c);
    if (byte >> 6 != 2) return {};
    code = code << 6 | (byte & 0x3FU);
  }
  return encoded_size(code) == size ? Character{code, size} : Character{};
}

std::string to_utf8(char32_t code) {
  std::string text(encoded_size(code), '\0');
  if (text.empty()) return text;
  for (size_t i = text.size() - 1; i > 0; --i, code >>= 6) text[i] = static_cast<char>(0x80 | (code & 0x3F));
  text[0] = static_cast<char>(text.size() == 1 ? code : code | 0xFF00U >> text.size());
  return text;
}

}  // namespace oarlock::ocr
