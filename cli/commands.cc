#include "cli/commands.h"

#include <algorithm>
#include <map>

#include "cli/files.h"
#include "cli/numpy_files.h"
#include "cli/precision.h"
#include "cli/report.h"
#include "cli/summary.h"
#include "cli/text.h"

namespace oarlock::cli {
namespace {

void add_ports(Report& report, std::vector<Row>& rows, const std::string& kind, const std::vector<Port>& ports) {
  Json& list = report.json[kind + "s"] = Json::array();
  for (const Port& port : ports) {
    const std::string dtype = paddle_dtype_name(port.dtype);
    Json shape = port.shape ? Json::array() : Json();
    for (const int64_t axis : port.shape.value_or(Shape())) shape.push_back(axis < 0 ? Json() : Json(axis));
    list.push_back({{"name", port.name}, {"dtype", dtype}, {"shape", shape}, {"is_list", port.is_list}});
    rows.push_back(
        {kind, port.name, port.is_list ? "list of " + dtype : dtype, port.shape ? to_text(*port.shape) : "any shape"});
  }
}

void add_output(Report& report, const NamedTensor& output, size_t top, const std::vector<std::string>& labels) {
  const auto& [name, tensor] = output;
  const auto [min, max, mean] = statistics_of(tensor);
  const std::string dtype = paddle_dtype_name(tensor.dtype());
  Json json = {{"name", name}, {"dtype", dtype}, {"shape", tensor.shape()}, {"min", min}, {"max", max}, {"mean", mean}};
  report.text += printable(name) + ": " + dtype + " " + to_text(tensor.shape()) + ", min " + general(min) + ", max " +
                 general(max) + ", mean " + general(mean) + "\n";

  // Many rows are more likely boxes than samples.
  constexpr size_t kMostSamplesShown = 16;
  const std::vector<std::vector<RankedClass>> samples = top_classes(tensor, top);
  std::vector<Row> rows;
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    Json& classes = json["top"][sample];
    for (const auto& [index, score] : samples[sample]) {
      const std::string label = index < labels.size() ? labels[index] : "";
      const bool opens_sample = samples.size() > 1 && classes.empty();
      rows.push_back(
          {opens_sample ? "sample " + std::to_string(sample) : "", std::to_string(index), general(score), label});
      classes.push_back({{"class", index}, {"score", score}});
      if (index < labels.size()) classes.back()["label"] = label;
    }
  }
  if (samples.size() <= kMostSamplesShown) report.text += table(rows, "lrll");
  report.json["outputs"].push_back(json);
}

// Steps of one operator on one back end, added up.
struct StepGroup {
  Step sum = {};
  int64_t count = 0;
};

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

}  // namespace

Outcome inspect(const Options& options) {
  const Model model(options.model);
  Report report = report_on(model);
  report.fact("parameters", paddle_model_parameter_count(model.get()));
  std::vector<Row> rows;
  add_ports(report, rows, "input", model.inputs());
  add_ports(report, rows, "output", model.outputs());
  report.add_table(rows, "llll");

  const std::vector<Step> steps = model.steps();
  rows = {{"steps", "operator", "back end"}};
  report.json["operators"] = report.json["steps"] = Json::array();
  for (const auto& [sum, count] : group_by_operator(steps)) {
    rows.push_back({std::to_string(count), sum.op, sum.backend});
    report.json["operators"].push_back({{"op", sum.op}, {"backend", sum.backend}, {"count", count}});
  }
  report.add_table(rows, "rll");

  rows = {{"operator", "back end", "node"}};
  for (const Step& step : steps) {
    rows.push_back({step.op, step.backend, step.name});
    report.json["steps"].push_back({{"name", step.name}, {"op", step.op}, {"backend", step.backend}});
  }
  if (options.lists_steps) report.add_table(rows, "lll");
  report.print(options.is_json);
  return Outcome::kSuccess;
}

Outcome run(const Options& options) {
  const Model model(options.model);
  const std::vector<std::string> labels = options.labels.empty() ? Row() : read_labels(options.labels);
  Runner runner(model, read_inputs(model, options.inputs, MissingInputs::kRefuse));
  runner.run();
  const std::vector<NamedTensor> outputs = runner.take_outputs();
  if (!options.output.empty()) write_file(options.output, encode_npz(outputs));
  Report report;
  report.json["outputs"] = Json::array();
  for (const NamedTensor& output : outputs) add_output(report, output, options.top, labels);
  report.print(options.is_json);
  return Outcome::kSuccess;
}

Outcome bench(const Options& options) {
  const Stopwatch loading;
  const Model model(options.model);
  const double load_seconds = loading.seconds();
  const std::vector<Tensor> inputs = read_inputs(model, options.inputs, MissingInputs::kMakeUp);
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

Outcome profile(const Options& options) {
  const Model model(options.model);
  const std::vector<Tensor> inputs = read_inputs(model, options.inputs, MissingInputs::kMakeUp);
  Runner runner(model, inputs);
  auto [runs, steps] = profile_runs(runner, options.duration);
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

Outcome check_precision(const Options& options) {
  PrecisionTrial trial(options.model, options.inputs);
  const auto [exact_seconds, seconds] = trial.time(options.duration);
  Report report = report_on(trial.model(), trial.inputs());
  const bool is_made_up = options.inputs.files.size() < trial.inputs().size();
  report.fact("made_up", is_made_up, is_made_up ? "yes: give real inputs to see the real error" : "no");
  report.fact("precision", options.model.precision);
  report.time("fp32", exact_seconds);
  report.time("reduced", seconds);
  report.fact("speedup", exact_seconds / seconds, fixed(exact_seconds / seconds, 2) + "x");

  std::vector<Row> rows = {{"error", "output"}};
  report.json["outputs"] = report.json["layers"] = Json::array();
  for (const auto& [name, error] : trial.errors()) {
    rows.push_back({general(error), name});
    report.json["outputs"].push_back({{"name", name}, {"error", error}});
  }
  report.add_table(rows, "rl");

  constexpr size_t kMostShown = 10;
  rows = {{"error", "if this alone is in " + options.model.precision}};
  for (const auto& [names, error] : trial.blame_layers(options.trials)) {
    const std::string group = " to " + names.back() + " (" + std::to_string(names.size()) + " layers)";
    if (rows.size() <= kMostShown) rows.push_back({general(error), names[0] + (names.size() > 1 ? group : "")});
    report.json["layers"].push_back({{"names", names}, {"error", error}});
  }
  if (rows.size() > 1) report.add_table(rows, "rl");
  report.text += "\nAn error is the largest difference from fp32 over the output's largest value.\n";
  if (rows.size() > 1) report.text += "--fp32-layer NAME keeps a layer in fp32.\n";
  report.print(options.is_json);
  return Outcome::kSuccess;
}

Outcome merge(const Options& options) {
  const ModelOptions& model = options.model;
  const Uncompressed weights(model.weights, options.output);
  check(paddle_model_merge(model.path.c_str(), model.weights.empty() ? nullptr : weights.path().c_str(),
                           options.output.c_str()));
  Report report;
  report.fact("merged", options.output);
  report.print(options.is_json);
  return Outcome::kSuccess;
}

}  // namespace oarlock::cli
