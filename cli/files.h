// Whole files and folders, by UTF-8 path.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oarlock::cli {

bool file_exists(const std::string& path);
bool is_folder(const std::string& path);
// Or the same folder. False if either is missing.
bool is_same_file(const std::string& a, const std::string& b);
// At most its first `most` bytes.
std::string read_file(const std::string& path, size_t most = std::string::npos);
void write_file(const std::string& path, std::string_view contents);

// The paths of a folder's files in the order of their names, without hidden files and subfolders.
std::vector<std::string> files_in(const std::string& folder);
// Makes it, and those above it, unless it is there.
void make_folder(const std::string& path);

// What follows the last separator.
std::string name_of(const std::string& path);
// In lower case and with its dot, or empty.
std::string extension_of(const std::string& path);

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
