// Paths are UTF-8 strings everywhere in the engine. This is where they meet the operating system.
#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock {

std::filesystem::path native_path(std::string_view utf8);
std::string utf8_path(const std::filesystem::path& path);

// The paths in a folder, in no order.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder, std::error_code& error);

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

// Opens a regular file. Anything else is an error that says what it is.
FileHandle open_for_reading(const std::string& path);

// Writes beside `path`, and takes its place only in commit(), so a failure leaves an existing file as it was.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  [[noreturn]] void fail_to_write(const std::error_code& cause) const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  FileHandle file_;
};

}  // namespace oarlock
