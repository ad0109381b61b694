// Text for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oarlock::cli {

// Names come from files, so their control characters, and bytes that are not UTF-8, are written as \xNN or \uNNNN.
std::string printable(std::string_view text);
// With U+FFFD for each byte that is not UTF-8.
std::string valid_utf8(std::string_view text);
// In a terminal's cells, of which a CJK letter takes two.
size_t width_of(std::string_view text);

std::string fixed(double value, int decimals);
std::string general(double value);
// Such as "8.2 G".
std::string count_text(double count);
// With a unit that suits it, such as "1.25 ms".
std::string duration_text(double seconds);

using Row = std::vector<std::string>;

// `alignments` has an 'l' or an 'r' for each column.
std::string table(const std::vector<Row>& rows, std::string_view alignments);

}  // namespace oarlock::cli
