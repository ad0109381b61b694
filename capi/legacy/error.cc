#include "paddle/error.h"

#include <cstring>
#include <string_view>

#include "capi/legacy/boundary.h"

namespace oarlock::capi::legacy {
namespace {

// An array, because a thread_local with a destructor would keep the library from being unloaded.
thread_local char last_message[8192];

void remember(std::string_view message) {
  size_t length = message.size();
  if (length >= sizeof last_message) {
    length = sizeof last_message - 1;
    while (length > 0 && (message[length] & 0xC0) == 0x80) --length;  // Do not split a UTF-8 character.
  }
  std::memcpy(last_message, message.data(), length);
  last_message[length] = '\0';
}

paddle_error error_of(paddle_code code) {
  switch (code) {
    case PADDLE_CODE_INVALID_ARGUMENT:
      return kPD_OUT_OF_RANGE;
    case PADDLE_CODE_INVALID_MODEL:
      return kPD_PROTOBUF_ERROR;
    case PADDLE_CODE_UNSUPPORTED:
      return kPD_NOT_SUPPORTED;
    default:
      return kPD_UNDEFINED_ERROR;
  }
}

}  // namespace

paddle_error record_current_exception() noexcept {
  try {
    throw;
  } catch (const NullArgument& error) {
    remember(error.what());
    return kPD_NULLPTR;
  } catch (...) {
    paddle_status* status = status_of_current_exception();
    remember(paddle_status_message(status));
    const paddle_error error = error_of(paddle_status_code(status));
    paddle_status_destroy(status);
    return error;
  }
}

}  // namespace oarlock::capi::legacy

const char* paddle_exported::paddle_error_string(paddle_error err) {
  switch (err) {
    case kPD_NULLPTR:
      return "nullptr error";
    case kPD_OUT_OF_RANGE:
      return "out of range error";
    case kPD_PROTOBUF_ERROR:
      return "protobuf error";
    case kPD_NOT_SUPPORTED:
      return "not supported error";
    case kPD_UNDEFINED_ERROR:
      return "undefined error";
    default:
      return "";
  }
}

const char* paddle_error_message(void) { return oarlock::capi::legacy::last_message; }
