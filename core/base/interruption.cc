#include "core/base/interruption.h"

#include <ctime>
#include <utility>

namespace oarlock {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

struct ThreadState {
  Interruption* interruption;
  bool is_assisting;
};
thread_local ThreadState state = {};

// Good to a few milliseconds, and on Linux several times quicker to read than the precise clock.
milliseconds rough_time() {
#ifdef CLOCK_MONOTONIC_COARSE
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + milliseconds(now.tv_nsec / 1'000'000);
#else
  return std::chrono::duration_cast<milliseconds>(steady_clock::now().time_since_epoch());
#endif
}

}  // namespace

const char* Interrupted::what() const noexcept {
  return reason_ == StopReason::kDeadline ? "the call did not end within its timeout" : "the call was cancelled";
}

Interruption::Interruption(const StopConditions& conditions) : conditions_(conditions) {
  if (conditions.cancelled != nullptr && *conditions.cancelled) throw Interrupted(StopReason::kCancelled);
  if (conditions.timeout_ms < 0) throw Interrupted(StopReason::kDeadline);
  if (conditions.timeout_ms > 0) deadline_ = steady_clock::now() + milliseconds(conditions.timeout_ms);
  const bool can_stop =
      conditions.cancelled != nullptr || conditions.should_stop != nullptr || conditions.timeout_ms > 0;
  // Without conditions of its own, a call within paddle_model_for_each obeys those of the loop.
  outer_ = std::exchange(state.interruption, can_stop ? this : state.interruption);
}

Interruption::~Interruption() { state.interruption = outer_; }

Interruption* Interruption::current() { return state.interruption; }

void Interruption::assist(Interruption* interruption) { state = {interruption, true}; }

bool Interruption::is_due() {
  if (reason_.load(std::memory_order_relaxed) != StopReason::kNone) return true;
  const bool is_cancelled = conditions_.cancelled != nullptr && conditions_.cancelled->load(std::memory_order_relaxed);
  if (is_cancelled || (conditions_.should_stop != nullptr && host_wants_to_stop())) {
    reason_ = StopReason::kCancelled;
  } else if (conditions_.timeout_ms > 0 && steady_clock::now() >= deadline_) {
    reason_ = StopReason::kDeadline;
  } else {
    return false;
  }
  return true;
}

bool Interruption::host_wants_to_stop() {
  if (state.is_assisting) return false;
  const milliseconds now = rough_time();
  if (next_poll_.count() == 0) next_poll_ = now + kPollInterval;
  if (now < next_poll_) return false;
  // The host may call the library from there.
  Interruption* const mine = std::exchange(state.interruption, nullptr);
  const bool wants_to_stop = conditions_.should_stop(conditions_.context) != 0;
  state.interruption = mine;
  next_poll_ = rough_time() + kPollInterval;
  return wants_to_stop;
}

bool is_interrupted() { return state.interruption != nullptr && state.interruption->is_due(); }

void check_interruption() {
  if (state.interruption != nullptr) state.interruption->check();
}

}  // namespace oarlock
