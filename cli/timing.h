// Measurements for `bench` and `profile`.
#pragma once

#include <chrono>
#include <vector>

#include "cli/engine.h"

namespace oarlock::cli {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Duration {
  double seconds = 1;
  int64_t runs = 0;  // If it is not 0, `seconds` does not count.

  bool is_over(int64_t runs_done, const Stopwatch& watch) const {
    return runs != 0 ? runs_done >= runs : runs_done >= 3 && watch.seconds() >= seconds;
  }
  double part_done(int64_t runs_done, const Stopwatch& watch) const {
    return runs != 0 ? static_cast<double>(runs_done) / static_cast<double>(runs) : watch.seconds() / seconds;
  }
};

// In seconds for one run.
struct Timing {
  int64_t runs;
  double first;
  double min;
  double median;
  double p90;
  double mean;
};

Timing time_runs(Runner& runner, const Duration& duration);

struct Profile {
  int64_t runs;
  std::vector<Step> steps;  // Each with its median time.
};

Profile profile_runs(Runner& runner, const Duration& duration);

// Steps of one operator on one back end, added up.
struct StepGroup {
  Step sum = {};
  int64_t count = 0;
};

// The slowest first, then the largest.
std::vector<StepGroup> group_by_operator(const std::vector<Step>& steps);

}  // namespace oarlock::cli
