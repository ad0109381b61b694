#include "core/inspect/json.h"

#include "core/base/text.h"

namespace oarlock::inspect {

void append_text(std::string& json, Quoted string) {
  constexpr std::string_view kHex = "0123456789abcdef";
  json += '"';
  for (const char letter : string.text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || letter == '"' || letter == '\\') {
      json += concat("\\u00", kHex[byte >> 4], kHex[byte & 15]);
    } else {
      json += letter;
    }
  }
  json += '"';
}

}  // namespace oarlock::inspect
