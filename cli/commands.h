// The subcommands. Each prints one report, as text or as JSON.
#pragma once

#include <optional>
#include <string>

#include "cli/engine.h"
#include "cli/inputs.h"
#include "cli/outcome.h"
#include "cli/timing.h"

namespace oarlock::cli {

constexpr double kDefaultTolerance = 1e-3;

struct Options {
  ModelOptions model;
  InputOptions inputs;
  Duration duration;
  bool is_json = false;
  bool lists_steps = false;
  bool sorts_by_time = false;
  size_t top = 5;
  size_t trials = 48;
  std::optional<double> tolerance;
  std::string labels;
  std::string output;  // What the command writes: outputs, a drawing, a trace or a merged model.
};

Outcome inspect(const Options& options);
Outcome run(const Options& options);
Outcome bench(const Options& options);
Outcome profile(const Options& options);
Outcome check_model(const Options& options);
Outcome doctor(const Options& options);
Outcome merge(const Options& options);

}  // namespace oarlock::cli
