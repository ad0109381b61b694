// What every exported function needs: no exception leaves it, and no argument is trusted.
#pragma once

#include <cstring>
#include <span>

#include "core/base/error.h"
#include "paddle/status.h"

namespace oarlock::capi {

// Call it only from a catch block.
paddle_status* status_of_current_exception() noexcept;

template <class Body>
paddle_status* guard(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return status_of_current_exception();
  }
}

// Told apart from other wrong arguments because the legacy calls have a code for it.
class NullArgument : public Error {
 public:
  explicit NullArgument(const std::string& message) : Error(ErrorCode::kInvalidArgument, message) {}
};

[[noreturn]] void fail_null(const char* name);

template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) fail_null(name);
  return pointer;
}

// Clears an output pointer, so that a call which fails hands back nothing.
template <class T>
T*& result(T** pointer, const char* name) {
  return *not_null(pointer, name) = nullptr;
}

// Fails if `size` is more than this process could address.
size_t addressable(uint64_t size);

// An array of the caller's, which may be NULL if it is empty.
template <class T>
std::span<T> array(T* first, uint64_t count, const char* name) {
  if (count == 0) return {};
  return {not_null(first, name), addressable(count)};
}

inline std::span<const std::byte> bytes(const void* first, uint64_t count, const char* name) {
  return array(static_cast<const std::byte*>(first), count, name);
}

// Returns how many bytes of a struct both sides know. Its `struct_size` must be set.
size_t shared_size(uint32_t struct_size, size_t known_size, const char* name);

// Fails if the caller has set a field that is newer than this library.
void check_newer_fields(const void* given, uint32_t struct_size, size_t known_size, const char* name);

// Reads a struct from any version of the headers. Fields that it lacks, or all of them for NULL, are zero.
template <class Struct>
Struct read_struct(const Struct* given, const char* name) {
  Struct known{};
  if (given != nullptr) {
    std::memcpy(&known, given, shared_size(given->struct_size, sizeof known, name));
    check_newer_fields(given, given->struct_size, sizeof known, name);
  }
  return known;
}

// An enumeration of the core that numbers its values as the C one does.
template <class Enum>
Enum read_enum(int32_t value, Enum last, const char* name) {
  if (value < 0 || value > static_cast<int32_t>(last)) fail(ErrorCode::kInvalidArgument, "unknown ", name, ' ', value);
  return static_cast<Enum>(value);
}

}  // namespace oarlock::capi
