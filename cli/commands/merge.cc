#include "cli/commands.h"
#include "cli/console.h"
#include "cli/files.h"
#include "cli/report.h"

namespace oarlock::cli {

Outcome merge(const Options& options) {
  const Progress progress("merging");
  const ModelOptions& model = options.model;
  const Uncompressed weights(model.weights, options.output);
  throw_if_failed(paddle_model_merge(model.path.c_str(), model.weights.empty() ? nullptr : weights.path().c_str(),
                                     options.output.c_str()));
  Report report;
  report.fact("merged", options.output);
  report.print(options.is_json);
  return Outcome::kSuccess;
}

}  // namespace oarlock::cli
