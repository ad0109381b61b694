#include "companions/paddle_inference_c/boundary.h"

#include <cstdio>
#include <cstdlib>
#include <new>

namespace oarlock::inference {
namespace {

thread_local char last_error[2048];

void report(const char* function, const char* cause) {
  std::snprintf(last_error, sizeof last_error, "%s: %s", function, cause);
  // Names in it come from the model or the caller, and must not steer a terminal.
  for (char* next = last_error; *next != 0; ++next) {
    if ((static_cast<unsigned char>(*next) < ' ' && *next != '\n') || *next == 127) *next = '?';
  }
  // Paddle's own switch for more logging, and the only one that a program which cannot be edited has.
  const char* verbosity = std::getenv("GLOG_v");
  if (verbosity != nullptr && *verbosity >= '1' && *verbosity <= '9') std::fprintf(stderr, "%s\n", last_error);
}

}  // namespace

const char* last_error_of_thread() noexcept { return last_error; }

void report_current_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    report(function, "out of memory");
  } catch (const std::exception& error) {
    report(function, error.what());
  }
}

void refuse(const std::string& cause) { throw Error(PADDLE_CODE_INVALID_ARGUMENT, cause); }

}  // namespace oarlock::inference
