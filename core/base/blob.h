#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace oarlock {

// Read-only bytes in a file or in memory. Importers read weights from it straight into their tensors, so a
// load never holds a whole file as well. Copies share the source; use them from one thread at a time.
class Blob {
 public:
  // `path` is UTF-8 on every platform.
  static Blob open(const std::string& path);
  // The bytes must outlive the blob. `name` is what errors call it.
  static Blob borrow(std::span<const std::byte> bytes, std::string name);

  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }
  // Reading or slicing past the end is an error which says that the blob is truncated.
  void read(uint64_t offset, std::span<std::byte> destination) const;
  Blob slice(uint64_t offset, uint64_t size, std::string name) const;
  // The first `count` bytes, or all of them if there are fewer.
  std::string head(size_t count) const;
  // A little-endian number.
  template <class T>
  T number_at(uint64_t offset) const {
    T number;
    read(offset, std::as_writable_bytes(std::span(&number, 1)));
    return number;
  }
  // Fails as read() would, so that a size from the file can be checked before memory is set aside for it.
  void require_range(uint64_t offset, uint64_t size) const;

 private:
  class File;

  std::string name_;
  std::shared_ptr<File> file_;
  const std::byte* memory_ = nullptr;
  uint64_t start_ = 0;
  uint64_t size_ = 0;
};

}  // namespace oarlock
