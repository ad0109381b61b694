#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "cli/files.h"
#include "cli/report.h"

namespace oarlock::cli {
namespace {

// The columns that `profile` shows for a step or a group, and then `rest`.
Row cost_row(const Step& step, double total_seconds, const Row& rest) {
  const auto rate = [&](double amount) {
    return amount > 0 && step.seconds > 0 ? fixed(amount / step.seconds / 1e9, 1) : "-";
  };
  Row row = {fixed(step.seconds * 1e6, 1),
             fixed(total_seconds > 0 ? 100 * step.seconds / total_seconds : 0, 1),
             rate(step.flops),
             fixed(step.bytes / 1024, 0),
             rate(step.bytes),
             step.op,
             step.backend};
  row.insert(row.end(), rest.begin(), rest.end());
  return row;
}

Json cost_json(const Step& step, const Json& rest) {
  Json json = {{"op", step.op},
               {"backend", step.backend},
               {"seconds", step.seconds},
               {"flops", step.flops},
               {"bytes", step.bytes}};
  json.update(rest);
  return json;
}

// In the Trace Event Format, whose times are microseconds. The steps lie end to end, as in one typical run.
std::string trace_of(const std::vector<Step>& steps, const Model& model, const std::string& path) {
  // Multiples of 1/8 are exact both as doubles and in nanoseconds, so that rounding makes no two slices overlap. One of
  // no length would be shown inside the next.
  const auto microseconds = [](double seconds) { return std::max(std::round(seconds * 8e6), 1.0) / 8; };
  const auto event = [](const char* phase, const std::string& name, const Json& rest) {
    Json json = {{"ph", phase}, {"name", name}, {"pid", 1}, {"tid", 1}};
    json.update(rest);
    return json_text(json, -1);
  };
  std::string slices;
  double now = 0;
  for (const Step& step : steps) {
    const Json facts = {{"node", step.name}, {"shapes", step.shapes}, {"flops", step.flops}, {"bytes", step.bytes}};
    const double length = microseconds(step.seconds);
    slices += ",\n" + event("X", step.op, {{"cat", step.backend}, {"ts", now}, {"dur", length}, {"args", facts}});
    now += length;
  }
  return "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n" +
         event("M", "process_name", {{"args", {{"name", path}}}}) + ",\n" +
         event("M", "thread_name", {{"args", {{"name", model.device()}}}}) + ",\n" +
         event("X", "run", {{"cat", "run"}, {"ts", 0}, {"dur", now}}) + slices + "\n]}\n";
}

}  // namespace

Outcome profile(const Options& options) {
  const Model model(options.model);
  const std::vector<Tensor> inputs = Inputs(model, options.inputs, MissingInputs::kMakeUp).only();
  Runner runner(model, inputs);
  auto [runs, steps] = profile_runs(runner, options.duration);
  if (!options.output.empty()) write_file(options.output, trace_of(steps, model, options.model.path));
  if (options.sorts_by_time) std::ranges::stable_sort(steps, std::greater(), &Step::seconds);
  double seconds = 0;
  double flops = 0;
  for (const Step& step : steps) {
    seconds += step.seconds;
    flops += step.flops;
  }

  Report report = report_on(model, inputs);
  report.fact("runs", runs);
  report.time("total", seconds);
  report.fact("flops", flops,
              general(flops) + (seconds > 0 ? ", at " + fixed(flops / seconds / 1e9, 1) + " GFLOP/s" : ""));
  report.json["operators"] = report.json["steps"] = Json::array();

  std::vector<Row> rows = {{"us", "%", "GFLOP/s", "KiB", "GB/s", "operator", "back end", "node", "shapes"}};
  for (const Step& step : steps) {
    rows.push_back(cost_row(step, seconds, {step.name, step.shapes}));
    report.json["steps"].push_back(cost_json(step, {{"name", step.name}, {"shapes", step.shapes}}));
  }
  report.add_table(rows, "rrrrrllll");

  rows = {{"us", "%", "GFLOP/s", "KiB", "GB/s", "operator", "back end", "steps"}};
  for (const auto& [sum, count] : group_by_operator(steps)) {
    rows.push_back(cost_row(sum, seconds, {std::to_string(count)}));
    report.json["operators"].push_back(cost_json(sum, {{"count", count}}));
  }
  report.add_table(rows, "rrrrrllr");
  report.print(options.is_json);
  return Outcome::kSuccess;
}

}  // namespace oarlock::cli
