// Failures inside the library are exceptions, which api.cc turns into statuses.
#pragma once

#include <paddle/oarlock.hpp>
#include <string>
#include <string_view>

namespace oarlock::ocr {

// Destroys a failure and throws it, with `context` before its message.
void check(paddle_status* status, const std::string& context);

// A name from a file or a user, in single quotes, with control characters escaped.
std::string quote(std::string_view name);

}  // namespace oarlock::ocr
