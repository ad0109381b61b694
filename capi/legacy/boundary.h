// The legacy calls report a failure as a code, and keep its message for paddle_error_message.
#pragma once

#include "capi/boundary.h"
#include "paddle/error.h"

namespace oarlock::capi::legacy {

// Call it only from a catch block.
paddle_error record_current_exception() noexcept;

template <class Body>
paddle_error guard_legacy(const Body& body) noexcept {
  try {
    body();
    return kPD_NO_ERROR;
  } catch (...) {
    return record_current_exception();
  }
}

// For the calls that return the handle that `make` makes, or NULL.
template <class Make>
void* create_handle(const Make& make) noexcept {
  void* handle = nullptr;
  guard_legacy([&] { handle = make(); });
  return handle;
}

}  // namespace oarlock::capi::legacy
