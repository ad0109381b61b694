// Whole files, by UTF-8 path.
#pragma once

#include <string>
#include <string_view>

namespace oarlock::cli {

bool file_exists(const std::string& path);
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view contents);

// A file as it is or, if it is gzipped, a temporary copy of its contents beside `output`.
class Uncompressed {
 public:
  Uncompressed(const std::string& path, const std::string& output);
  Uncompressed(const Uncompressed&) = delete;
  Uncompressed& operator=(const Uncompressed&) = delete;
  ~Uncompressed();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  bool is_temporary_ = false;
};

}  // namespace oarlock::cli
