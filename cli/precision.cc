#include "cli/precision.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "cli/comparison.h"
#include "cli/console.h"

namespace oarlock::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

ModelOptions in_fp32(ModelOptions options) {
  options.precision = "fp32";
  return options;
}

// Independent errors add in squares, so this is about what each layer of the group causes.
double error_per_layer(const LayerError& group) {
  return group.error / std::sqrt(static_cast<double>(group.names.size()));
}

}  // namespace

PrecisionTrial::PrecisionTrial(const ModelOptions& options, const Model& reduced, std::vector<Tensor> inputs)
    : options_(options),
      reduced_(reduced),
      exact_(in_fp32(options)),
      inputs_(std::move(inputs)),
      expected_(run_model(exact_, inputs_)) {}

std::pair<double, double> PrecisionTrial::time(const Duration& duration) const {
  // They take turns, so that a slow spell of the machine does not fall on one alone.
  constexpr int kRounds = 3;
  Progress progress("timing");
  const Duration turn{duration.seconds / kRounds / 2, (duration.runs + kRounds - 1) / kRounds};
  Runner exact(exact_, inputs_);
  Runner reduced(reduced_, inputs_);
  std::pair best(kInfinity, kInfinity);
  for (int round = 0; round < kRounds; ++round) {
    best.first = std::min(best.first, time_runs(exact, turn).median);
    best.second = std::min(best.second, time_runs(reduced, turn).median);
    progress.set(round + 1, kRounds);
  }
  return best;
}

std::vector<std::string> PrecisionTrial::reduced_layers() const {
  const std::vector<Step> exact = exact_.steps();
  const std::vector<Step> reduced = reduced_.steps();
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (size_t i = 0; options_.device == "cpu" && i < std::min(exact.size(), reduced.size()); ++i) {
    if (reduced[i].backend != exact[i].backend && seen.insert(reduced[i].name).second) names.push_back(reduced[i].name);
  }
  return names;
}

std::vector<LayerError> PrecisionTrial::blame_layers(size_t trials) const {
  const std::vector<std::string> layers = reduced_layers();
  if (layers.empty()) return {};
  Progress progress("trying layers");
  const auto try_alone = [&](const std::vector<std::string>& names) {
    ModelOptions options = options_;
    const std::set<std::string> chosen(names.begin(), names.end());
    std::ranges::copy_if(layers, std::back_inserter(options.fp32_layers),
                         [&](const std::string& name) { return !chosen.contains(name); });
    return LayerError{names, worst_error(run_model(Model(options), inputs_), expected_)};
  };
  const auto urgency = [](const LayerError& group) { return group.names.size() > 1 ? error_per_layer(group) : 0; };

  std::vector<LayerError> groups = {try_alone(layers)};
  for (size_t done = 0; done + 2 <= trials; done += 2) {
    progress.set(static_cast<double>(done), static_cast<double>(trials));
    LayerError& worst = *std::ranges::max_element(groups, {}, urgency);
    if (urgency(worst) == 0) break;
    const std::vector<std::string> names = std::move(worst.names);
    const auto middle = names.begin() + std::ssize(names) / 2;
    worst = try_alone({names.begin(), middle});
    groups.push_back(try_alone({middle, names.end()}));
  }
  std::ranges::stable_sort(groups, std::greater(), error_per_layer);
  return groups;
}

}  // namespace oarlock::cli
