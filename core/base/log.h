// Messages for the host. Without a sink they go nowhere: the engine never prints.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/text.h"

namespace oarlock {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning };

using LogSink = void (*)(int32_t level, const char* message, void* context);

// Null for none. When this returns, no other thread is in the old sink.
void set_log_sink(LogSink sink, void* context, LogLevel least);

bool is_logged(LogLevel level);
void write_log(LogLevel level, const std::string& message);

// Not from a parallel task, nor with a lock held: hosts are promised their own threads, and may call back.
template <class... Parts>
void log_message(LogLevel level, const Parts&... parts) {
  if (is_logged(level)) write_log(level, concat(parts...));
}

}  // namespace oarlock
