#include "cli/files.h"

#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "cli/engine.h"

namespace oarlock::cli {
namespace {

std::filesystem::path native(const std::string& path) { return std::u8string(path.begin(), path.end()); }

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

Uncompressed::Uncompressed(const std::string& path, const std::string& output) : path_(path) {
  if (!is_gzipped(path)) return;
  std::error_code ignored;
  if (std::filesystem::equivalent(native(path), native(output), ignored)) {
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
