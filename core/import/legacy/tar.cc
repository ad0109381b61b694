#include "core/import/legacy/tar.h"

#include <charconv>
#include <utility>

#include "core/base/checked.h"
#include "core/base/error.h"

namespace oarlock::legacy {
namespace {

constexpr uint64_t kBlock = 512;
constexpr size_t kLongestName = 1 << 16;

std::string until_zero(std::string_view field) { return std::string(field.substr(0, field.find('\0'))); }

// An extended header is lines of "LENGTH key=value".
std::string extended_path(std::string_view lines) {
  constexpr std::string_view kKey = " path=";
  const size_t key = lines.find(kKey);
  if (key == lines.npos) return {};
  lines.remove_prefix(key + kKey.size());
  return std::string(lines.substr(0, lines.find('\n')));
}

}  // namespace

Tar::Tar(const Blob& blob) : name_(blob.name()) {
  if (blob.head(2) == "\x1f\x8b") {
    fail(ErrorCode::kUnsupported, quote(name_), " is compressed; gunzip it, or give it to `oarlock merge`");
  }
  std::string long_name;
  for (uint64_t offset = 0; offset < blob.size();) {
    const std::string header = blob.slice(offset, blob.size() - offset, name_).head(kBlock);
    if (offset > 0 && header[0] == '\0') break;
    uint64_t size = 0;
    if (header.size() < kBlock || header.compare(257, 5, "ustar") != 0 ||
        std::from_chars(&header[124], &header[136], size, 8).ec != std::errc()) {
      fail(ErrorCode::kInvalidModel, quote(name_), " is not a tar of parameters, or is damaged");
    }
    const Blob content = blob.slice(offset + kBlock, size, name_);
    offset += kBlock + round_up(size, kBlock);

    const char kind = header[156];
    std::string name = std::exchange(long_name, {});
    if (kind == 'L') long_name = until_zero(content.head(kLongestName));
    if (kind == 'x') long_name = extended_path(content.head(kLongestName));
    if (kind != '0' && kind != '\0') continue;
    if (name.empty()) name = until_zero(header.substr(0, 100));
    members_.insert_or_assign(name, content);
    members_.emplace(name.substr(name.find('/') + 1), content);
  }
}

Blob Tar::member(const std::string& name) const {
  const auto found = members_.find(name);
  if (found == members_.end()) fail(ErrorCode::kIo, quote(name_), " holds no parameter named ", quote(name));
  return found->second;
}

}  // namespace oarlock::legacy
