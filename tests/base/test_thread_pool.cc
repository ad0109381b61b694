#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <chrono>
#include <thread>
#include <vector>

#include "core/base/thread_pool.h"

namespace oarlock {
namespace {

// Whether many loops each ran every task once, with no two tasks on one worker at a time.
bool loops_are_sound(ThreadPool* pool, int threads) {
  const Workers workers(pool, threads, nullptr);
  std::atomic<bool> is_sound = true;
  for (size_t tasks = 0; tasks < 300; ++tasks) {
    std::vector<std::atomic<int>> runs(tasks);
    std::array<std::atomic<bool>, kMaxThreads> is_busy{};
    workers.for_each(tasks, [&](size_t task, int worker) {
      if (worker >= threads || is_busy[static_cast<size_t>(worker)].exchange(true)) is_sound = false;
      ++runs[task];
      is_busy[static_cast<size_t>(worker)] = false;
    });
    if (!std::all_of(runs.begin(), runs.end(), [](const auto& count) { return count == 1; })) is_sound = false;
  }
  return is_sound;
}

TEST_CASE("callers that share the pool each get all their tasks done") {
  const std::shared_ptr<ThreadPool> pool = shared_thread_pool();
  CHECK(pool == shared_thread_pool());
  bool is_other_sound = false;
  std::thread other([&] { is_other_sound = loops_are_sound(pool.get(), 2); });
  CHECK(loops_are_sound(pool.get(), 5));
  other.join();
  CHECK(is_other_sound);
}

TEST_CASE("the pool's threads take part") {
  const std::shared_ptr<ThreadPool> pool = shared_thread_pool();
  std::atomic<int> arrived = 0;
  // Each task waits for the other, so one thread alone could not finish.
  Workers(pool.get(), 2, nullptr).for_each(2, [&](size_t /*task*/, int /*worker*/) {
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
  });
  CHECK(arrived == 2);
}

TEST_CASE("a pool can be destroyed just as its threads fall asleep") {
  std::atomic<int> ran = 0;
  for (int round = 0; round < 1000; ++round) {
    const std::shared_ptr<ThreadPool> pool = shared_thread_pool();
    Workers(pool.get(), 2, nullptr).for_each(2, [&](size_t /*task*/, int /*worker*/) { ++ran; });
    const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(round % 400);
    while (std::chrono::steady_clock::now() < until) std::this_thread::yield();
  }
  CHECK(ran == 2000);
}

TEST_CASE("a cancelled loop stops early") {
  const std::shared_ptr<ThreadPool> pool = shared_thread_pool();
  std::atomic<bool> cancelled = false;
  std::atomic<int> ran = 0;
  Interruption interruption({.cancelled = &cancelled});
  Workers(pool.get(), 3, &interruption).for_each(1000, [&](size_t /*task*/, int /*worker*/) {
    ++ran;
    cancelled = true;
  });
  CHECK(ran <= 3);
}

}  // namespace
}  // namespace oarlock
