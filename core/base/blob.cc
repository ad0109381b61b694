// Gives 32-bit POSIX systems 64-bit file offsets.
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif

#include "core/base/blob.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <utility>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/interruption.h"

namespace oarlock {

static_assert(std::endian::native == std::endian::little, "weights are read from little-endian files as they are");

class Blob::File {
 public:
  explicit File(const std::string& path) : handle_(open_for_reading(path)) {}

  bool read(uint64_t offset, std::span<std::byte> destination) {
    // Most reads follow on from the last, and a seek would cost each a system call.
    const bool is_placed = offset == position_ || seek(offset);
    position_ = kLost;
    if (!is_placed || std::fread(destination.data(), 1, destination.size(), handle_.get()) != destination.size()) {
      return false;
    }
    position_ = offset + destination.size();
    return true;
  }

 private:
  static constexpr uint64_t kLost = UINT64_MAX;

  bool seek(uint64_t offset) {
#ifdef _WIN32
    return _fseeki64(handle_.get(), static_cast<int64_t>(offset), SEEK_SET) == 0;
#else
    return fseeko(handle_.get(), static_cast<off_t>(offset), SEEK_SET) == 0;
#endif
  }

  FileHandle handle_;
  uint64_t position_ = 0;
};

Blob Blob::open(const std::string& path) {
  Blob blob;
  blob.name_ = path;
  blob.file_ = std::make_shared<File>(path);
  std::error_code error;
  blob.size_ = std::filesystem::file_size(native_path(path), error);
  if (error) fail(ErrorCode::kIo, "cannot read ", quote(path), ": ", error.message());
  return blob;
}

Blob Blob::borrow(std::span<const std::byte> bytes, std::string name) {
  Blob blob;
  blob.name_ = std::move(name);
  blob.memory_ = bytes.data();
  blob.size_ = bytes.size();
  return blob;
}

void Blob::require_range(uint64_t offset, uint64_t size) const {
  if (offset > size_ || size > size_ - offset) {
    fail(ErrorCode::kInvalidModel, quote(name_), " is truncated: it has ", size_, " bytes, but ", size,
         " are needed from offset ", offset);
  }
}

void Blob::read(uint64_t offset, std::span<std::byte> destination) const {
  require_range(offset, destination.size());
  constexpr size_t kBytesBetweenChecks = size_t{4} << 20;
  for (size_t done = 0; done < destination.size(); done += kBytesBetweenChecks) {
    check_interruption();
    const std::span<std::byte> part =
        destination.subspan(done, std::min(kBytesBetweenChecks, destination.size() - done));
    if (!file_) {
      std::memcpy(part.data(), memory_ + static_cast<size_t>(start_ + offset) + done, part.size());
    } else if (!file_->read(start_ + offset + done, part)) {
      fail(ErrorCode::kIo, "cannot read ", quote(name_), ": the disk failed, or the file shrank while it was open");
    }
  }
}

Blob Blob::slice(uint64_t offset, uint64_t size, std::string name) const {
  require_range(offset, size);
  Blob part = *this;
  part.name_ = std::move(name);
  part.start_ += offset;
  part.size_ = size;
  return part;
}

std::string Blob::head(size_t count) const {
  std::string bytes(static_cast<size_t>(std::min<uint64_t>(count, size_)), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace oarlock
