#include <set>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/files.h"
#include "cli/numpy_files.h"
#include "cli/report.h"
#include "cli/summary.h"

namespace oarlock::cli {
namespace {

void add_output(Report& report, const NamedTensor& output, const Options& options, const Row& labels) {
  const auto& [name, tensor] = output;
  const auto [min, max, mean] = statistics_of(tensor);
  const std::string dtype = paddle_dtype_name(tensor.dtype());
  Json json = {{"name", name}, {"dtype", dtype}, {"shape", tensor.shape()}, {"min", min}, {"max", max}, {"mean", mean}};
  report.text += printable(name) + ": " + dtype + " " + to_text(tensor.shape()) + ", min " + general(min) + ", max " +
                 general(max) + ", mean " + general(mean) + "\n";

  // Many rows are more likely boxes than samples.
  constexpr int64_t kMostSamplesShown = 16;
  const bool is_shown = tensor.shape().size() < 2 || tensor.shape()[0] <= kMostSamplesShown;
  const std::vector<std::vector<RankedClass>> samples =
      top_classes(tensor, is_shown || options.is_json ? options.top : 0);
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
  report.text += table(rows, "lrll");
  report.json["outputs"].push_back(std::move(json));
}

Report run_once(const Model& model, std::vector<Tensor> inputs, const Options& options, const Row& labels,
                const std::string& saved_as) {
  const std::vector<NamedTensor> outputs = named_outputs(model, run_model(model, std::move(inputs)));
  if (!saved_as.empty()) write_file(saved_as, encode_npz(outputs));
  Report report;
  report.json["outputs"] = Json::array();
  for (const NamedTensor& output : outputs) add_output(report, output, options, labels);
  return report;
}

void check_names_differ(const std::vector<std::string>& files) {
  std::set<std::string> names;
  for (const std::string& file : files) {
    if (!names.insert(name_of(file)).second) {
      throw Failure("two files are named '" + name_of(file) + "', so one's outputs would replace the other's");
    }
  }
}

}  // namespace

Outcome run(const Options& options) {
  const Model model(options.model);
  const Row labels = options.labels.empty() ? Row() : read_labels(options.labels);
  const Inputs inputs(model, options.inputs, MissingInputs::kRefuse);
  if (inputs.files().empty()) {
    const Progress progress("running");
    run_once(model, inputs.only(), options, labels, options.output).print(options.is_json);
    return Outcome::kSuccess;
  }
  if (!options.output.empty()) {
    check_names_differ(inputs.files());
    make_folder(options.output);
  }
  // Decoding a picture often takes longer than the run. Each file in hand costs memory, though.
  constexpr int kMostAtOnce = 8;
  const int at_once = std::min(model.threads(), kMostAtOnce);
  return report_on_each(inputs.files(), options.is_json, at_once, [&](const std::string& file) {
    return run_once(model, inputs.with(file), options, labels,
                    options.output.empty() ? "" : options.output + "/" + name_of(file) + ".npz");
  });
}

}  // namespace oarlock::cli
