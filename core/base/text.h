// Builds messages without iostreams, which are large and follow the host's locale.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace oarlock {

inline void append_text(std::string& text, std::string_view part) { text += part; }
inline void append_text(std::string& text, char part) { text += part; }
void append_text(std::string& text, double part);

template <std::integral Integer>
void append_text(std::string& text, Integer part) {
  text += std::to_string(part);
}

// Joins strings, numbers, and any type that has an append_text overload.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

// A name from a model or a user, in single quotes, with control characters escaped.
std::string quote(std::string_view name);

}  // namespace oarlock
