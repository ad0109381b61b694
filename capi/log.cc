#include "paddle/log.h"

#include "capi/boundary.h"
#include "core/base/log.h"

using namespace oarlock;
using namespace oarlock::capi;

paddle_status* paddle_set_log_callback(paddle_log_callback callback, void* context, paddle_log_level least_level) {
  return guard([&] { set_log_sink(callback, context, read_enum(least_level, LogLevel::kWarning, "log level")); });
}
