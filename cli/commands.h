// The subcommands. Each prints one report, as text or as JSON.
#pragma once

#include <string>

#include "cli/engine.h"
#include "cli/inputs.h"
#include "cli/outcome.h"
#include "cli/timing.h"

namespace oarlock::cli {

struct Options {
  ModelOptions model;
  InputOptions inputs;
  Duration duration;
  bool is_json = false;
  bool lists_steps = false;
  bool sorts_by_time = false;
  size_t top = 5;
  size_t trials = 48;
  std::string labels;
  std::string output;
};

Outcome inspect(const Options& options);
Outcome run(const Options& options);
Outcome bench(const Options& options);
Outcome profile(const Options& options);
Outcome check_precision(const Options& options);
Outcome merge(const Options& options);

}  // namespace oarlock::cli
