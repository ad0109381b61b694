#include "cli/text.h"

#include <algorithm>
#include <cstdio>

namespace oarlock::cli {
namespace {

template <class... Values>
std::string format(const char* pattern, Values... values) {
  char buffer[400];
  std::snprintf(buffer, sizeof buffer, pattern, values...);
  return buffer;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are controls too.
    if (byte == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80) {
      escaped += format("\\x%02x", static_cast<unsigned char>(text[++i]));
    } else if (byte < 0x20 || byte == 0x7F) {
      escaped += format("\\x%02x", byte);
    } else {
      escaped += text[i];
    }
  }
  return escaped;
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
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], printable(row[i]).size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - cell.size(), ' ');
      line += alignments[i] == 'r' ? padding + cell : cell + padding;
      line += "  ";
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace oarlock::cli
