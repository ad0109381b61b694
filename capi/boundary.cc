#include "capi/boundary.h"

#include <algorithm>
#include <limits>

#include "core/base/checked.h"

namespace oarlock::capi {

void fail_null(const char* name) { throw NullArgument(concat(name, " is NULL")); }

size_t addressable(uint64_t size) {
  return checked_size(static_cast<int64_t>(std::min<uint64_t>(size, std::numeric_limits<int64_t>::max())));
}

size_t shared_size(uint32_t struct_size, size_t known_size, const char* name) {
  constexpr uint32_t kLargestStruct = 4096;
  if (struct_size < sizeof struct_size || struct_size > kLargestStruct || struct_size % sizeof struct_size != 0) {
    fail(ErrorCode::kInvalidArgument, name, ".struct_size is ", struct_size, "; set it to the size of the struct");
  }
  return std::min<size_t>(struct_size, known_size);
}

void check_newer_fields(const void* given, uint32_t struct_size, size_t known_size, const char* name) {
  for (size_t i = known_size; i < struct_size; ++i) {
    if (static_cast<const uint8_t*>(given)[i] != 0) {
      fail(ErrorCode::kUnsupported, name, " sets a field that is newer than this library, version " PADDLE_VERSION);
    }
  }
}

}  // namespace oarlock::capi
