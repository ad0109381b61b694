#include "core/base/thread_pool.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "core/base/float_mode.h"
#include "core/base/memory.h"

#ifndef _WIN32
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#endif
#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86)
#include <emmintrin.h>
#define OARLOCK_HAS_PAUSE
#endif

namespace oarlock {
namespace {

// Long enough to bridge the serial steps of one run, short enough to cost nothing between runs.
constexpr std::chrono::microseconds kSpinTime{200};

// A forked child inherits the pool but none of its threads.
int64_t process_id() {
#ifdef _WIN32
  return 0;
#else
  return getpid();
#endif
}

// A thread that starts while this lives never takes a signal that is meant for the host's threads.
class SignalsBlocked {
#ifndef _WIN32
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    // Crash reporters and profilers need these on the thread that caused them.
    for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGABRT, SIGPROF}) sigdelset(&blocked, own);
    pthread_sigmask(SIG_BLOCK, &blocked, &saved_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t saved_{};
#endif
};

// Returns false if `done` has not come true within kSpinTime.
bool spin_until(FunctionRef<bool()> done) {
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 64; ++i) {
      if (done()) return true;
#ifdef OARLOCK_HAS_PAUSE
      _mm_pause();
#endif
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

// The caller of a loop never waits for a thread to wake: each thread has a share of the tasks, whoever finishes
// takes from the others' shares, and a call that has not been answered by then is withdrawn.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  ~ThreadPool() {
    for (int worker = 1; worker < started_; ++worker) {
      Seat& seat = seats_[static_cast<size_t>(worker)];
      if (is_inherited()) {
        static_cast<void>(seat.sitter.release());  // Joining or destroying it would hang.
        continue;
      }
      call(seat, State::kDismissed);
      seat.sitter->thread.join();
    }
  }

  bool is_inherited() const { return process_ != process_id(); }

  bool try_run(const Workers& workers, size_t tasks, Workers::Task task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    const size_t team = start(std::min(static_cast<size_t>(workers.count()), tasks));
    for (size_t worker = 0; worker < team; ++worker) {
      Seat& seat = seats_[worker];
      seat.next.store(tasks / team * worker + std::min(tasks % team, worker), std::memory_order_relaxed);
      seat.end = tasks / team * (worker + 1) + std::min(tasks % team, worker + 1);
      seat.task = task;
      seat.interruption = workers.interruption();
      seat.team = static_cast<uint32_t>(team);
    }
    for (size_t worker = 1; worker < team; ++worker) call(seats_[worker], State::kCalled);

    work(0);
    for (size_t worker = 1; worker < team; ++worker) {
      std::atomic<State>& state = seats_[worker].state;
      if (take_call(state, State::kIdle)) continue;
      while (!spin_until([&] { return state.load(std::memory_order_acquire) == State::kIdle; })) {
        static_cast<void>(workers.cancelled());  // Only this thread may ask the host, and the others hear its answer.
        std::this_thread::yield();
      }
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  enum class State : uint8_t { kIdle, kCalled, kWorking, kDismissed };

  // Not std::atomic's own wait, which can miss a wake-up in MinGW's library.
  struct Sitter {
    std::mutex mutex;
    std::condition_variable called;
    std::thread thread;
  };

  // All that a thread needs is in one cache line, since passing a line between cores can take 200 ns.
  struct alignas(kAlignment) Seat {
    std::atomic<size_t> next{0};  // This seat's share of the tasks is [next, end).
    size_t end = 0;
    std::optional<Workers::Task> task;
    Interruption* interruption = nullptr;
    uint32_t team = 0;
    std::atomic<State> state = State::kIdle;
    std::atomic<bool> asleep = false;
    std::unique_ptr<Sitter> sitter;
  };

  // A call is either answered or withdrawn, by whoever comes first.
  static bool take_call(std::atomic<State>& state, State next) {
    State called = State::kCalled;
    return state.load(std::memory_order_relaxed) == called && state.compare_exchange_strong(called, next);
  }

  // Returns how many of the `wanted` seats have a thread, counting the caller's.
  size_t start(size_t wanted) {
    try {
      while (static_cast<size_t>(started_) < wanted && !is_inherited()) {
        const auto worker = static_cast<size_t>(started_);
        [[maybe_unused]] const SignalsBlocked blocked;
        seats_[worker].sitter = std::make_unique<Sitter>();
        seats_[worker].sitter->thread = std::thread([this, worker] { serve(worker); });
        ++started_;
      }
    } catch (const std::exception&) {
      return static_cast<size_t>(started_);  // The system will give no more threads; fewer give the same results.
    }
    return std::min(wanted, static_cast<size_t>(started_));
  }

  void call(Seat& seat, State reason) const {
    seat.state = reason;
    if (!seat.asleep || is_inherited()) return;
    const std::scoped_lock lock(seat.sitter->mutex);
    seat.asleep = false;
    seat.sitter->called.notify_one();
  }

  void serve(size_t worker) {
    const DefaultFloatMode not_the_creators;
    const FlushDenormals flush;
    Seat& seat = seats_[worker];
    while (seat.state != State::kDismissed) {
      if (!spin_until([&] { return seat.state.load(std::memory_order_relaxed) != State::kIdle; })) {
        std::unique_lock lock(seat.sitter->mutex);
        seat.asleep = true;
        // Once woken it spins again, even if that call has been withdrawn, since another is likely to follow.
        if (seat.state == State::kIdle) seat.sitter->called.wait(lock, [&] { return !seat.asleep; });
        seat.asleep = false;
      }
      if (!take_call(seat.state, State::kWorking)) continue;
      // The C library allocates a thread's variables on their first use, and ends the process if it cannot.
      if (seat.interruption != nullptr) Interruption::assist(seat.interruption);
      work(worker);
      if (seat.interruption != nullptr) Interruption::assist(nullptr);
      seat.state.store(State::kIdle, std::memory_order_release);
    }
  }

  void work(size_t worker) {
    const Seat& own = seats_[worker];
    const Workers::Task task = *own.task;
    const Workers run(nullptr, 1, own.interruption);
    for (size_t offset = 0, team = own.team; offset < team; ++offset) {
      Seat& share = seats_[(worker + offset) % team];
      while (share.next.load(std::memory_order_relaxed) < share.end && !run.cancelled()) {
        const size_t index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) task(index, static_cast<int>(worker));
      }
    }
  }

  std::array<Seat, kMaxThreads> seats_;
  std::atomic<bool> busy_{false};
  int started_ = 1;
  int64_t process_ = process_id();
};

std::shared_ptr<ThreadPool> shared_thread_pool() {
  static std::mutex mutex;
  static std::weak_ptr<ThreadPool> current;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<ThreadPool> pool = current.lock();
  if (!pool || pool->is_inherited()) {
    pool = std::make_shared<ThreadPool>();
    current = pool;
  }
  return pool;
}

bool Workers::try_on_pool(size_t tasks, Task task) const { return pool_->try_run(*this, tasks, task); }

}  // namespace oarlock
