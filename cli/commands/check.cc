#include <cmath>

#include "cli/commands.h"
#include "cli/comparison.h"
#include "cli/precision.h"
#include "cli/report.h"

namespace oarlock::cli {
namespace {

// JSON has no infinity.
Json error_json(double error) { return std::isfinite(error) ? Json(error) : Json(); }

void add_comparison(Report& report, const Comparison& comparison, const Json& nodes, double tolerance) {
  std::vector<Row> rows = {{"error", "output"}};
  report.json["outputs"] = Json::array();
  for (const auto& [name, error] : comparison.outputs) {
    rows.push_back({general(error), name});
    report.json["outputs"].push_back({{"name", name}, {"error", error_json(error)}});
  }
  report.add_table(rows, "rl");
  Json& json = report.json["first_difference"];
  if (!comparison.first) {
    report.text += "\nThe fast path agrees with the reference to within " + general(tolerance) + ".\n";
    return;
  }
  const auto& [index, error, error_before] = *comparison.first;
  const Json& node = nodes[index];
  json = {{"index", index},
          {"name", node["name"]},
          {"op", node["op"]},
          {"error", error_json(error)},
          {"error_before", error_before}};
  report.text += "\nThe first node that differs from the reference by more than " + general(tolerance) + " is " +
                 printable(node["op"].get<std::string>() + " '" + node["name"].get<std::string>()) + "', " +
                 std::to_string(index + 1) + " of " + std::to_string(nodes.size()) + ".\nThe error is " +
                 general(error_before) + " before it and " + general(error) + " after it.\n";
}

void add_speedup(Report& report, const PrecisionTrial& trial, const Duration& duration) {
  const auto [exact_seconds, seconds] = trial.time(duration);
  report.time("fp32", exact_seconds);
  report.time("reduced", seconds);
  report.fact("speedup", exact_seconds / seconds, fixed(exact_seconds / seconds, 2) + "x");
}

void add_blame(Report& report, const PrecisionTrial& trial, const Options& options) {
  report.json["layers"] = Json::array();
  constexpr size_t kMostShown = 10;
  std::vector<Row> rows = {{"error", "if this alone is in " + options.model.precision}};
  for (const auto& [names, error] : trial.blame_layers(options.trials)) {
    const std::string group = " to " + names.back() + " (" + std::to_string(names.size()) + " layers)";
    if (rows.size() <= kMostShown) rows.push_back({general(error), names[0] + (names.size() > 1 ? group : "")});
    report.json["layers"].push_back({{"names", names}, {"error", error}});
  }
  if (rows.size() == 1) return;
  report.add_table(rows, "rl");
  report.text += "--fp32-layer NAME keeps a layer in fp32.\n";
}

}  // namespace

Outcome check_model(const Options& options) {
  const Graph graph(options.model);
  const Json nodes = Json::parse(graph.describe(PADDLE_GRAPH_STAGE_IMPORTED))["nodes"];
  const Model model = graph.compile(0, nodes.size());
  const Inputs inputs(model, options.inputs, MissingInputs::kMakeUp);
  const bool is_reduced = options.model.precision != "fp32";
  const double tolerance = options.tolerance.value_or(kDefaultTolerance);

  bool differs = false;
  const auto add_check = [&](Report& report, const std::vector<Tensor>& tensors) {
    const Comparison comparison = compare_with_reference(graph, nodes.size(), model, tensors, tolerance);
    add_comparison(report, comparison, nodes, tolerance);
    // A reduced precision is meant to differ, so only its user can say how much is too much.
    if (comparison.first && (!is_reduced || options.tolerance)) differs = true;
  };
  Outcome outcome = Outcome::kSuccess;
  if (inputs.files().empty()) {
    Report report = report_on(model, inputs.only());
    report.fact("made_up", inputs.has_made_up(),
                inputs.has_made_up() ? "yes: give real inputs to see the real error" : "no");
    report.fact("precision", options.model.precision);
    report.fact("tolerance", tolerance, general(tolerance));
    std::optional<PrecisionTrial> trial;
    if (is_reduced) add_speedup(report, trial.emplace(options.model, model, inputs.only()), options.duration);
    add_check(report, inputs.only());
    if (is_reduced) add_blame(report, *trial, options);
    report.text += "\nAn error is the largest difference in a tensor over that tensor's largest value.\n";
    report.print(options.is_json);
  } else {
    outcome = report_on_each(inputs.files(), options.is_json, 1, [&](const std::string& file) {
      Report report;
      add_check(report, inputs.with(file));
      return report;
    });
  }
  return differs ? Outcome::kBadNews : outcome;
}

}  // namespace oarlock::cli
