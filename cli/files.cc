#include "cli/files.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "cli/engine.h"

namespace oarlock::cli {
namespace {

std::filesystem::path native(const std::string& path) { return std::u8string(path.begin(), path.end()); }

std::string utf8(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

bool is_gzipped(const std::string& path) {
  char magic[2] = {};
  std::ifstream(native(path), std::ios::binary).read(magic, sizeof magic);
  return magic[0] == '\x1f' && magic[1] == '\x8b';
}

std::string gunzip(const std::string& path) {
#ifdef _WIN32
  gzFile file = gzopen_w(native(path).c_str(), "rb");
#else
  gzFile file = gzopen(path.c_str(), "rb");
#endif
  std::string contents;
  char chunk[1 << 16];
  int count = 0;
  while ((count = gzread(file, chunk, sizeof chunk)) > 0) contents.append(chunk, static_cast<size_t>(count));
  if (gzclose(file) != Z_OK || count < 0) throw Failure("'" + path + "' is a truncated or damaged gzip file");
  return contents;
}

}  // namespace

bool file_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(native(path), ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(native(path), ignored);
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(native(a), native(b), ignored);
}

std::string read_file(const std::string& path, size_t most) {
  std::ifstream file(native(path), std::ios::binary);
  std::string contents;
  std::error_code has_no_size;  // As a pipe has none.
  const uintmax_t size = std::filesystem::file_size(native(path), has_no_size);
  if (!has_no_size) contents.reserve(static_cast<size_t>(std::min<uintmax_t>(size, most)));
  char chunk[1 << 16];
  while (file && contents.size() < most) {
    file.read(chunk, static_cast<std::streamsize>(std::min(sizeof chunk, most - contents.size())));
    contents.append(chunk, static_cast<size_t>(file.gcount()));
  }
  if (file.bad() || (!file && !file.eof())) throw Failure("cannot read '" + path + "': " + std::strerror(errno));
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  std::ofstream file(native(path), std::ios::binary);
  file.write(contents.data(), static_cast<std::streamsize>(contents.size()));
  file.close();
  if (!file) throw Failure("cannot write '" + path + "': " + std::strerror(errno));
}

std::vector<std::string> files_in(const std::string& folder) {
  std::error_code error;
  const std::filesystem::directory_iterator entries(native(folder), error);
  if (error) throw Failure("cannot read '" + folder + "': " + error.message());
  std::vector<std::string> paths;
  for (const std::filesystem::directory_entry& entry : entries) {
    // A broken link is kept, so that it is reported.
    const bool is_file = entry.is_regular_file(error) || !entry.exists(error);
    if (is_file && !utf8(entry.path().filename()).starts_with('.')) paths.push_back(utf8(entry.path()));
  }
  std::ranges::sort(paths);
  return paths;
}

void make_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(native(path), error);
  if (error) throw Failure("cannot make the folder '" + path + "': " + error.message());
}

std::string name_of(const std::string& path) { return utf8(native(path).filename()); }

std::string extension_of(const std::string& path) {
  std::string extension = utf8(native(path).extension());
  for (char& letter : extension) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return extension;
}

Uncompressed::Uncompressed(const std::string& path, const std::string& output) : path_(path) {
  if (!is_gzipped(path)) return;
  if (is_same_file(path, output)) {
    throw Failure("cannot write '" + output + "': it is one of the model's own files");
  }
  path_ = output + ".tar";
  while (file_exists(path_)) path_ += "~";
  write_file(path_, gunzip(path));
  is_temporary_ = true;
}

Uncompressed::~Uncompressed() {
  std::error_code ignored;
  if (is_temporary_) std::filesystem::remove(native(path_), ignored);
}

}  // namespace oarlock::cli
