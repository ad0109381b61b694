#include "cli/text.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <optional>

namespace oarlock::cli {
namespace {

template <class... Values>
std::string format(const char* pattern, Values... values) {
  char buffer[400];
  std::snprintf(buffer, sizeof buffer, pattern, values...);
  return buffer;
}

struct Letter {
  std::string_view bytes;
  std::optional<uint32_t> code;  // Nothing for a byte that is not UTF-8.
};

Letter take_letter(std::string_view& text) {
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};  // By length.
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto ones = static_cast<size_t>(std::countl_one(lead));
  uint32_t code = lead & (0x7FU >> ones);
  bool is_valid = ones != 1 && ones <= std::min<size_t>(4, text.size());
  for (size_t i = 1; is_valid && i < ones; ++i) {
    is_valid = (text[i] & 0xC0) == 0x80;
    code = code << 6 | (text[i] & 0x3FU);
  }
  is_valid = is_valid && code >= kLeast[ones] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  const Letter letter = {text.substr(0, is_valid && ones > 0 ? ones : 1),
                         is_valid ? std::optional(code) : std::nullopt};
  text.remove_prefix(letter.bytes.size());
  return letter;
}

bool is_within(uint32_t code, std::initializer_list<std::pair<uint32_t, uint32_t>> ranges) {
  return std::ranges::any_of(ranges, [&](const auto& range) { return code >= range.first && code <= range.second; });
}

}  // namespace

std::string printable(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto [bytes, code] = take_letter(text);
    if (!code || is_within(*code, {{0, 0x1F}, {0x7F, 0x9F}})) {
      escaped += format("\\x%02x", code.value_or(static_cast<uint8_t>(bytes[0])));
    } else if (is_within(*code, {{0x2028, 0x202E}, {0x2066, 0x2069}, {0xFFFE, 0xFFFF}})) {
      escaped += format("\\u%04x", *code);  // These break or reverse a line, or are not allowed in XML.
    } else {
      escaped += bytes;
    }
  }
  return escaped;
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const auto [bytes, code] = take_letter(text);
    valid += code ? bytes : "\xEF\xBF\xBD";
  }
  return valid;
}

size_t width_of(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const bool is_wide = is_within(take_letter(text).code.value_or(0),
                                   {{0x2E80, 0xA4CF}, {0xAC00, 0xD7A3}, {0xFF00, 0xFF60}, {0x1F300, 0x3FFFF}});
    width += is_wide ? 2 : 1;
  }
  return width;
}

std::string count_text(double count) {
  if (count < 1e6) return fixed(count, 0);
  return count < 1e9 ? format("%.4g M", count / 1e6) : format("%.4g G", count / 1e9);
}

std::string fixed(double value, int decimals) { return format("%.*f", decimals, value); }

std::string general(double value) { return format("%.6g", value); }

std::string duration_text(double seconds) {
  if (seconds < 1e-3) return format("%.4g us", seconds * 1e6);
  return seconds < 1 ? format("%.4g ms", seconds * 1e3) : format("%.4g s", seconds);
}

std::string table(const std::vector<Row>& rows, std::string_view alignments) {
  std::vector<size_t> widths(alignments.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(printable(row[i])));
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - width_of(cell), ' ');
      line += alignments[i] == 'r' ? padding + cell : cell + padding;
      line += "  ";
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace oarlock::cli
