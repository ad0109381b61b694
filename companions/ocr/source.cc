#include "companions/ocr/source.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "companions/ocr/error.h"
#include "companions/ocr/unicode.h"

namespace oarlock::ocr {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMostBytes = 64 << 20;  // Hundreds of times the largest dictionary.

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

fs::path native_path(const std::string& utf8) {
#ifdef _WIN32
  return std::u8string(utf8.begin(), utf8.end());
#else
  return utf8;
#endif
}

std::string read_file(const std::string& name) {
  const auto unreadable = [&](const std::string& cause) {
    return Error(PADDLE_CODE_IO, "cannot read " + quote(name) + ": " + cause);
  };
  const fs::path path = native_path(name);
  std::error_code failure;
  if (fs::is_directory(path, failure)) throw unreadable("it is a folder");
  const uintmax_t size = fs::file_size(path, failure);
  if (failure) throw unreadable(failure.message());
  if (size > kMostBytes) throw unreadable("it is too large to be a dictionary");
#ifdef _WIN32
  const std::unique_ptr<std::FILE, CloseFile> file(_wfopen(path.c_str(), L"rb"));
#else
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
#endif
  if (!file) throw unreadable(std::generic_category().message(errno));
  std::string bytes(static_cast<size_t>(size), '\0');
  if (std::fread(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) throw unreadable("it ended early");
  return bytes;
}

}  // namespace

std::string read_text(const Source& source) {
  const std::string stored = source.bytes ? std::string() : read_file(source.name);
  std::string_view rest = source.bytes.value_or(stored);
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  std::string text;
  while (!rest.empty()) {
    if (rest.starts_with("\r\n")) rest.remove_prefix(1);
    const Character next = first_character(rest);
    if (next.code == 0) {
      throw Error(PADDLE_CODE_INVALID_ARGUMENT, "line " + std::to_string(std::ranges::count(text, '\n') + 1) + " of " +
                                                    quote(source.name) + " is not UTF-8 text");
    }
    text += rest.substr(0, next.size);
    rest.remove_prefix(next.size);
  }
  return text;
}

std::optional<Source> config_beside(const Source& model) {
  if (model.bytes) return std::nullopt;
  std::error_code failure;
  const fs::path path = native_path(model.name);
  const fs::path config =
      fs::is_directory(path, failure) ? path / "inference.yml" : fs::path(path).replace_extension(".yml");
  if (!fs::is_regular_file(config, failure)) return std::nullopt;
  const std::u8string name = config.u8string();
  return Source{{name.begin(), name.end()}};
}

}  // namespace oarlock::ocr
