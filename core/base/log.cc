#include "core/base/log.h"

#include <atomic>
#include <mutex>

namespace oarlock {
namespace {

constexpr int kSilent = 100;

std::atomic<int> least_level = kSilent;
LogSink current_sink = nullptr;
void* current_context = nullptr;

// Recursive, because a sink may call the library.
std::recursive_mutex& sink_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

}  // namespace

void set_log_sink(LogSink sink, void* context, LogLevel least) {
  const std::scoped_lock lock(sink_mutex());
  current_sink = sink;
  current_context = context;
  least_level = sink != nullptr ? static_cast<int>(least) : kSilent;
}

bool is_logged(LogLevel level) { return static_cast<int>(level) >= least_level.load(std::memory_order_relaxed); }

void write_log(LogLevel level, const std::string& message) {
  const std::scoped_lock lock(sink_mutex());
  if (is_logged(level)) current_sink(static_cast<int32_t>(level), message.c_str(), current_context);
}

}  // namespace oarlock
