#include "cli/precision.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace oarlock::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

ModelOptions in_fp32(ModelOptions options) {
  options.precision = "fp32";
  return options;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return kInfinity;
  double largest = 0;
  double difference = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double got = actual.value(i);
    const double wanted = expected.value(i);
    if (std::isfinite(got) != std::isfinite(wanted)) return kInfinity;
    if (!std::isfinite(wanted)) continue;
    largest = std::max(largest, std::abs(wanted));
    difference = std::max(difference, std::abs(got - wanted));
  }
  return difference == 0 ? 0 : difference / largest;
}

// Independent errors add in squares, so this is about what each layer of the group causes.
double error_per_layer(const LayerError& group) {
  return group.error / std::sqrt(static_cast<double>(group.names.size()));
}

}  // namespace

PrecisionTrial::PrecisionTrial(const ModelOptions& options, const InputOptions& inputs)
    : options_(options),
      reduced_(options),
      exact_(in_fp32(options)),
      inputs_(read_inputs(exact_, inputs, MissingInputs::kMakeUp)),
      expected_(outputs_of(exact_)) {}

std::pair<double, double> PrecisionTrial::time(const Duration& duration) const {
  // They take turns, so that a slow spell of the machine does not fall on one alone.
  constexpr int kRounds = 3;
  const Duration turn{duration.seconds / kRounds / 2, (duration.runs + kRounds - 1) / kRounds};
  Runner exact(exact_, inputs_);
  Runner reduced(reduced_, inputs_);
  std::pair best(kInfinity, kInfinity);
  for (int round = 0; round < kRounds; ++round) {
    best.first = std::min(best.first, time_runs(exact, turn).median);
    best.second = std::min(best.second, time_runs(reduced, turn).median);
  }
  return best;
}

std::vector<NamedTensor> PrecisionTrial::outputs_of(const Model& model) const {
  Runner runner(model, inputs_);
  runner.run();
  return runner.take_outputs();
}

std::vector<OutputError> PrecisionTrial::errors_of(const Model& model) const {
  const std::vector<NamedTensor> outputs = outputs_of(model);
  std::vector<OutputError> errors;
  for (size_t i = 0; i < expected_.size(); ++i) {
    const bool is_there = outputs.size() == expected_.size();  // A list may have another length.
    errors.push_back(
        {expected_[i].name, is_there ? relative_error(outputs[i].tensor, expected_[i].tensor) : kInfinity});
  }
  return errors;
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
  const auto try_alone = [&](const std::vector<std::string>& names) {
    ModelOptions options = options_;
    const std::set<std::string> chosen(names.begin(), names.end());
    std::ranges::copy_if(layers, std::back_inserter(options.fp32_layers),
                         [&](const std::string& name) { return !chosen.contains(name); });
    LayerError group{names, 0};
    for (const OutputError& output : errors_of(Model(options))) group.error = std::max(group.error, output.error);
    return group;
  };
  const auto urgency = [](const LayerError& group) { return group.names.size() > 1 ? error_per_layer(group) : 0; };

  std::vector<LayerError> groups = {try_alone(layers)};
  for (; trials >= 2; trials -= 2) {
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
