#include "cli/commands.h"
#include "cli/report.h"

namespace oarlock::cli {

Outcome bench(const Options& options) {
  const Stopwatch loading;
  const Model model(options.model);
  const double load_seconds = loading.seconds();
  const std::vector<Tensor> inputs = Inputs(model, options.inputs, MissingInputs::kMakeUp).only();
  Runner runner(model, inputs);
  const Timing timing = time_runs(runner, options.duration);

  Report report = report_on(model, inputs);
  report.time("load", load_seconds);
  report.time("first_run", timing.first);
  report.fact("runs", timing.runs);
  report.time("min", timing.min);
  report.time("median", timing.median);
  report.time("mean", timing.mean);
  report.time("p90", timing.p90);
  report.print(options.is_json);
  return Outcome::kSuccess;
}

}  // namespace oarlock::cli
