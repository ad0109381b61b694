// Whole files, by UTF-8 path.
#pragma once

#include <string>
#include <string_view>

namespace oarlock::cli {

bool file_exists(const std::string& path);
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view contents);

}  // namespace oarlock::cli
