// The one exception that the core throws. The C API turns it into a code and a message.
#pragma once

#include <stdexcept>
#include <string>

#include "core/base/text.h"

namespace oarlock {

enum class ErrorCode {
  kInvalidArgument,  // The caller's input, name or option is wrong.
  kIo,               // A file is missing or cannot be read or written.
  kInvalidModel,     // The model is damaged or contradicts itself.
  kUnsupported,      // The model is valid, but needs something that we lack.
  kOutOfMemory,
  kDevice,  // The requested device is missing or has failed.
  kInternal,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

[[noreturn]] void throw_error(ErrorCode code, const std::string& message);

template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  throw_error(code, concat(parts...));
}

}  // namespace oarlock
