// Gives 32-bit POSIX systems 64-bit sizes and file numbers.
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif

#include "core/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <utility>

#ifdef _WIN32
#include <io.h>
#else
#include <dirent.h>
#include <unistd.h>
#endif

#include "core/base/error.h"

namespace oarlock {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

// Neither kind of handle is inherited by the host's child processes.
#ifdef _WIN32
std::FILE* open_existing(const fs::path& path) { return _wfopen(path.c_str(), L"rbN"); }
std::FILE* create_new(const fs::path& path) {
  const int descriptor = _wopen(path.c_str(), _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT, _S_IWRITE);
  return descriptor < 0 ? nullptr : _fdopen(descriptor, "wb");
}
int sync_to_disk(std::FILE* file) { return _commit(_fileno(file)); }
#else
std::FILE* open_existing(const fs::path& path) { return std::fopen(path.c_str(), "rbe"); }
std::FILE* create_new(const fs::path& path) { return std::fopen(path.c_str(), "wbxe"); }
int sync_to_disk(std::FILE* file) { return fsync(fileno(file)); }
#endif

// A file with no name vanishes even if the process is killed. Null where the system or the file system has none.
#ifdef O_TMPFILE
std::FILE* create_nameless(const fs::path& folder) {
  if (access("/proc/self/fd", X_OK) != 0) return nullptr;
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  std::FILE* const file = descriptor < 0 ? nullptr : fdopen(descriptor, "wb");
  if (file == nullptr && descriptor >= 0) close(descriptor);
  return file;
}
int give_name(std::FILE* file, const fs::path& path) {
  return linkat(AT_FDCWD, concat("/proc/self/fd/", fileno(file)).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW);
}
#else
std::FILE* create_nameless(const fs::path& /*folder*/) { return nullptr; }
int give_name(std::FILE* /*file*/, const fs::path& /*path*/) { return 0; }
#endif

}  // namespace

fs::path native_path(std::string_view utf8) {
  if (utf8.find('\0') != std::string_view::npos) {
    fail(ErrorCode::kInvalidArgument, "the path ", quote(utf8), " contains a null character");
  }
  try {
    return std::u8string(utf8.begin(), utf8.end());
  } catch (const std::system_error&) {
    fail(ErrorCode::kInvalidArgument, "the path ", quote(utf8), " is not UTF-8");
  }
}

std::string utf8_path(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::vector<fs::path> list_folder(const fs::path& folder, std::error_code& error) {
  std::vector<fs::path> paths;
#ifdef _WIN32
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    paths.push_back(entry->path());
  }
#else
  // Not directory_iterator, which in libstdc++ ends the process if memory runs out.
  const auto close_folder = [](DIR* open_folder) { closedir(open_folder); };
  const std::unique_ptr<DIR, decltype(close_folder)> entries(opendir(folder.c_str()), close_folder);
  while (entries) {
    errno = 0;
    const dirent* const entry = readdir(entries.get());
    if (entry == nullptr) break;
    if (const std::string_view name = entry->d_name; name != "." && name != "..") paths.push_back(folder / name);
  }
  error = last_error();
  if (error == std::errc::not_enough_memory) throw std::bad_alloc();
#endif
  return paths;
}

FileHandle open_for_reading(const std::string& path) {
  const fs::path native = native_path(path);
  std::error_code ignored;
  const fs::file_status status = fs::status(native, ignored);
  // Opening a pipe would wait for a writer.
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    fail(ErrorCode::kIo, "cannot open ", quote(path), ": it is ",
         fs::is_directory(status) ? "a folder" : "a pipe or a device", ", not a file");
  }
  FileHandle file(open_existing(native));
  if (!file) {
    const std::error_code cause = last_error();
    fail(ErrorCode::kIo, "cannot open ", quote(path), ": ", cause.message());
  }
  return file;
}

AtomicFile::AtomicFile(std::string path) : name_(std::move(path)), target_(native_path(name_)) {
  std::error_code error;
  if (const fs::file_status status = fs::status(target_, error); fs::exists(status)) {
    if (!fs::is_regular_file(status)) fail(ErrorCode::kIo, "cannot write ", quote(name_), ": it is not a file");
    // Replace the file that a link points to, and keep the link.
    target_ = fs::canonical(target_, error);
    if (error) fail_to_write(error);
  }
  const auto unique = std::chrono::steady_clock::now().time_since_epoch().count();
  temporary_ = target_.parent_path() / concat(".oarlock-", unique, ".tmp");
  file_.reset(create_nameless(target_.parent_path()));
  if (!file_) file_.reset(create_new(temporary_));
  if (!file_) fail_to_write(last_error());
}

AtomicFile::~AtomicFile() {
  file_.reset();
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail_to_write(last_error());
}

void AtomicFile::commit() {
  if (std::fflush(file_.get()) != 0 || sync_to_disk(file_.get()) != 0) fail_to_write(last_error());
  std::error_code error;
  if (!fs::exists(temporary_, error) && give_name(file_.get(), temporary_) != 0) fail_to_write(last_error());
  file_.reset();
  if (const fs::file_status old = fs::status(target_, error); fs::exists(old)) {
    fs::permissions(temporary_, old.permissions(), error);
  }
  fs::rename(temporary_, target_, error);
  if (error) fail_to_write(error);
}

void AtomicFile::fail_to_write(const std::error_code& cause) const {
  fail(ErrorCode::kIo, "cannot write ", quote(name_), ": ", cause.message());
}

}  // namespace oarlock
