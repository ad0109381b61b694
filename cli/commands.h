// The subcommands. Each prints one report, as text or as JSON.
#pragma once

#include <string>

#include "cli/engine.h"
#include "cli/inputs.h"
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

void inspect(const Options& options);
void run(const Options& options);
void bench(const Options& options);
void profile(const Options& options);
void check_precision(const Options& options);
void merge(const Options& options);

}  // namespace oarlock::cli
