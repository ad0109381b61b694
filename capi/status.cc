#include "paddle/status.h"

#include <cstring>
#include <new>
#include <stdexcept>

#include "capi/boundary.h"
#include "core/base/interruption.h"

// The message follows it in the same allocation.
struct paddle_status {
  paddle_code code;
  const char* message;
};

namespace oarlock::capi {
namespace {

// Shared, because there may be no memory to make one.
constinit paddle_status out_of_memory = {PADDLE_CODE_OUT_OF_MEMORY, "out of memory"};

paddle_code code_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return PADDLE_CODE_INVALID_ARGUMENT;
    case ErrorCode::kIo:
      return PADDLE_CODE_IO;
    case ErrorCode::kInvalidModel:
      return PADDLE_CODE_INVALID_MODEL;
    case ErrorCode::kUnsupported:
      return PADDLE_CODE_UNSUPPORTED;
    case ErrorCode::kOutOfMemory:
      return PADDLE_CODE_OUT_OF_MEMORY;
    case ErrorCode::kDevice:
      return PADDLE_CODE_DEVICE;
    case ErrorCode::kInternal:
      break;
  }
  return PADDLE_CODE_INTERNAL;
}

paddle_status* make_status(paddle_code code, const char* message) noexcept {
  const size_t length = std::strlen(message) + 1;
  void* memory = ::operator new(sizeof(paddle_status) + length, std::nothrow);
  if (memory == nullptr) return &out_of_memory;
  char* text = static_cast<char*>(memory) + sizeof(paddle_status);
  std::memcpy(text, message, length);
  return new (memory) paddle_status{code, text};
}

}  // namespace

paddle_status* status_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return make_status(code_of(error.code()), error.what());
  } catch (const Interrupted& stop) {
    const bool is_late = stop.reason() == StopReason::kDeadline;
    return make_status(is_late ? PADDLE_CODE_DEADLINE_EXCEEDED : PADDLE_CODE_CANCELLED, stop.what());
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::length_error&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return make_status(PADDLE_CODE_INTERNAL, error.what());
  } catch (...) {
    return make_status(PADDLE_CODE_INTERNAL, "unknown exception");
  }
}

}  // namespace oarlock::capi

paddle_status* paddle_status_create(paddle_code code, const char* message) {
  return code == PADDLE_CODE_OK ? nullptr : oarlock::capi::make_status(code, message ? message : "");
}

paddle_code paddle_status_code(const paddle_status* status) { return status ? status->code : PADDLE_CODE_OK; }

const char* paddle_status_message(const paddle_status* status) { return status ? status->message : ""; }

void paddle_status_destroy(paddle_status* status) {
  if (status != &oarlock::capi::out_of_memory) ::operator delete(status);
}
