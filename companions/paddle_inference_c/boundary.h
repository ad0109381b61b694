// What every exported function needs. The API has no error codes, so the cause of a failure is kept for
// PD_GetLastError.
#pragma once

#include <string>

#include "paddle/oarlock.hpp"

namespace oarlock::inference {

// Call it only from a catch block.
void report_current_exception(const char* function) noexcept;
const char* last_error_of_thread() noexcept;

// Returns what `body` does, or zero if it throws.
template <class Body>
auto guard(const char* function, const Body& body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    report_current_exception(function);
    return decltype(body())();
  }
}

[[noreturn]] void refuse(const std::string& cause);

template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) refuse(std::string(name) + " is NULL");
  return pointer;
}

}  // namespace oarlock::inference
