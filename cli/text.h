// Text for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oarlock::cli {

// Names come from files, so their control characters are written as \xNN.
std::string printable(std::string_view text);

std::string fixed(double value, int decimals);
std::string general(double value);
// With a unit that suits it, such as "1.25 ms".
std::string duration_text(double seconds);

using Row = std::vector<std::string>;

// `alignments` has an 'l' or an 'r' for each column.
std::string table(const std::vector<Row>& rows, std::string_view alignments);

}  // namespace oarlock::cli
