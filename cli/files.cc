#include "cli/files.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "cli/engine.h"

namespace oarlock::cli {
namespace {

std::filesystem::path native(const std::string& path) { return std::u8string(path.begin(), path.end()); }

}  // namespace

bool file_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(native(path), ignored);
}

std::string read_file(const std::string& path) {
  std::ifstream file(native(path), std::ios::binary);
  std::string contents;
  char chunk[1 << 16];
  while (file.read(chunk, sizeof chunk) || file.gcount() > 0)
    contents.append(chunk, static_cast<size_t>(file.gcount()));
  if (!file.eof() || file.bad()) throw Failure("cannot read '" + path + "': " + std::strerror(errno));
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  std::ofstream file(native(path), std::ios::binary);
  file.write(contents.data(), static_cast<std::streamsize>(contents.size()));
  file.close();
  if (!file) throw Failure("cannot write '" + path + "': " + std::strerror(errno));
}

}  // namespace oarlock::cli
