#include "companions/paddle_inference_c/boundary.h"

#include <cstdio>
#include <new>

namespace oarlock::inference {
namespace {

void report(const char* function, const char* cause) {
  // Names in it come from the model or the caller, and must not steer a terminal.
  char line[4096];
  std::snprintf(line, sizeof line, "%s", cause);
  for (char* next = line; *next != 0; ++next) {
    if ((static_cast<unsigned char>(*next) < ' ' && *next != '\n') || *next == 127) *next = '?';
  }
  std::fprintf(stderr, "%s: %s\n", function, line);
}

}  // namespace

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
