#include "cli/timing.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "cli/console.h"

namespace oarlock::cli {
namespace {

double quantile(std::vector<double>& samples, double fraction) {
  const auto chosen = samples.begin() + static_cast<ptrdiff_t>(fraction * static_cast<double>(samples.size()));
  std::ranges::nth_element(samples, chosen);
  return *chosen;
}

double time_group(Runner& runner, int64_t runs) {
  const Stopwatch watch;
  for (int64_t i = 0; i < runs; ++i) runner.run();
  return watch.seconds() / static_cast<double>(runs);
}

// Returns the time of one run once caches and plans are warm.
double warm_up(Runner& runner) {
  double fastest = time_group(runner, 1);
  for (const Stopwatch watch; watch.seconds() < 0.05;) fastest = std::min(fastest, time_group(runner, 1));
  return fastest;
}

}  // namespace

Timing time_runs(Runner& runner, const Duration& duration) {
  Progress progress("timing");
  const double first = time_group(runner, 1);
  // Very short runs are timed in groups, so that reading the clock does not count.
  constexpr double kShortestSample = 20e-6;
  const auto group = static_cast<int64_t>(std::clamp(kShortestSample / warm_up(runner), 1.0, 1000.0));
  std::vector<double> samples;
  int64_t runs = 0;
  for (const Stopwatch watch; !duration.is_over(runs, watch);) {
    const int64_t count = duration.runs == 0 ? group : std::min(group, duration.runs - runs);
    samples.push_back(time_group(runner, count));
    runs += count;
    progress.set(duration.part_done(runs, watch), 1);
  }
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
  return {runs, first, quantile(samples, 0), quantile(samples, 0.5), quantile(samples, 0.9), mean};
}

Profile profile_runs(Runner& runner, const Duration& duration) {
  Progress progress("profiling");
  warm_up(runner);
  Profile profile = {0, runner.profile()};
  std::vector<std::vector<double>> samples(profile.steps.size());
  for (const Stopwatch watch; !duration.is_over(profile.runs, watch); ++profile.runs) {
    const std::vector<Step> steps = runner.profile();
    if (steps.size() != samples.size()) throw Failure("the model takes other steps from run to run");
    for (size_t i = 0; i < steps.size(); ++i) samples[i].push_back(steps[i].seconds);
    progress.set(duration.part_done(profile.runs + 1, watch), 1);
  }
  for (size_t i = 0; i < samples.size(); ++i) profile.steps[i].seconds = quantile(samples[i], 0.5);
  return profile;
}

std::vector<StepGroup> group_by_operator(const std::vector<Step>& steps) {
  std::map<std::pair<std::string, std::string>, StepGroup> by_key;
  for (const Step& step : steps) {
    auto& [sum, count] = by_key[{step.op, step.backend}];
    sum = {"", step.op, step.backend, "", sum.seconds + step.seconds, sum.flops + step.flops, sum.bytes + step.bytes};
    ++count;
  }
  std::vector<StepGroup> groups;
  for (const auto& entry : by_key) groups.push_back(entry.second);
  std::ranges::stable_sort(groups, std::greater(),
                           [](const StepGroup& g) { return std::pair(g.sum.seconds, g.count); });
  return groups;
}

}  // namespace oarlock::cli
