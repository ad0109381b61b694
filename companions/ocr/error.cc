#include "companions/ocr/error.h"

namespace oarlock::ocr {

void check(paddle_status* status, const std::string& context) {
  const Handle<paddle_status, paddle_status_destroy> failure(status);
  if (failure) throw Error(paddle_status_code(status), context + ": " + paddle_status_message(status));
}

std::string quote(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "'";
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    text +=
        byte >= ' ' && byte != 0x7F ? std::string{c} : std::string{'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
  }
  return text + "'";
}

}  // namespace oarlock::ocr
