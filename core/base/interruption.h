// Stopping a load or a run before it ends.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>

namespace oarlock {

struct StopConditions {
  const std::atomic<bool>* cancelled = nullptr;
  // The host's own test. It is asked every kPollInterval, on the thread that made the call.
  int32_t (*should_stop)(void* context) = nullptr;
  void* context = nullptr;
  int32_t timeout_ms = 0;  // 0 means none, and a negative one has passed already.
};

enum class StopReason : uint8_t { kNone, kCancelled, kDeadline };

// Not an Error, so that code which recovers from those lets it pass.
class Interrupted : public std::exception {
 public:
  explicit Interrupted(StopReason reason) : reason_(reason) {}
  StopReason reason() const { return reason_; }
  const char* what() const noexcept override;

 private:
  StopReason reason_;
};

// While it lives, its conditions apply to everything that this thread does, its parallel loops included.
class Interruption {
 public:
  static constexpr std::chrono::milliseconds kPollInterval{50};

  // Throws if the token is cancelled, or the timeout negative.
  explicit Interruption(const StopConditions& conditions);
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  // Null if nothing can stop this thread.
  static Interruption* current();
  // For a pool thread, while it works on another thread's loop.
  static void assist(Interruption* interruption);

  // Any thread may ask. Once true it stays true, so work that was skipped is never taken for a result.
  bool is_due();
  void check() {
    if (is_due()) throw Interrupted(reason_);
  }

 private:
  bool host_wants_to_stop();

  StopConditions conditions_;
  std::chrono::steady_clock::time_point deadline_;
  std::chrono::milliseconds next_poll_{0};  // Set by the first question, so that a brief call reads no clock.
  std::atomic<StopReason> reason_ = StopReason::kNone;
  Interruption* outer_ = nullptr;
};

// For a parallel task, which must not throw. It may leave its work undone.
bool is_interrupted();

// For any other long loop. Throws Interrupted.
void check_interruption();

// Checks once in a while, for a loop whose turns may be too short to check in each.
class Pacer {
 public:
  // `work` is about the number of elements that a turn touches.
  void advance(int64_t work = 1) {
    if ((left_ -= work) > 0) return;
    left_ = kWorkBetweenChecks;
    check_interruption();
  }

 private:
  static constexpr int64_t kWorkBetweenChecks = 1 << 16;
  int64_t left_ = kWorkBetweenChecks;
};

}  // namespace oarlock
