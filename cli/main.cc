// The `oarlock` command's options.
#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/console.h"

namespace oarlock::cli {
namespace {

Outcome outcome = Outcome::kSuccess;  // Of the subcommand that has run.

CLI::App& add_command(CLI::App& app, const char* name, const char* about, const char* example, Options& options,
                      Outcome (*command)(const Options&)) {
  CLI::App& added = *app.add_subcommand(name, about);
  added.footer(std::string("Example: oarlock ") + name + " " + example);
  added.add_option("MODEL", options.model.path, "A model file, or a folder that holds one")->required();
  added.add_flag("--json", options.is_json, "Report as JSON");
  added.callback([&options, command] { outcome = command(options); });
  return added;
}

void add_model_options(CLI::App& command, ModelOptions& model, const char* weights_names) {
  command.add_option(weights_names, model.weights, "The weights, unless they lie beside the model");
  command.add_option("-t,--threads", model.threads, "The most that one run uses (default: every core)");
  command.add_option("--device", model.device, "cpu, cuda, cuda:N, onednn or reference")->capture_default_str();
  command.add_option("--precision", model.precision, "fp32, or a less exact one")->capture_default_str();
  command.add_option("--fp32-layer", model.fp32_layers, "Keep this layer in fp32 whatever the precision; repeatable")
      ->allow_extra_args(false);
  command.add_option("--tensor", model.outputs, "Return this tensor, which may be an inner one; repeatable")
      ->allow_extra_args(false);
  command.add_option("--feed", model.inputs, "Make this inner tensor of a TensorFlow graph an input; repeatable")
      ->allow_extra_args(false);
}

void add_choice(CLI::App& command, const char* name, int32_t& target, const std::vector<std::string>& choices,
                const char* about) {
  const auto choose = [&target, choices](const std::string& choice) {
    target = static_cast<int32_t>(std::ranges::find(choices, choice) - choices.begin());
  };
  command.add_option_function<std::string>(name, choose, about)
      ->check(CLI::IsMember(choices))
      ->default_str(choices[0])
      ->group("PICTURES");
}

void add_input_options(CLI::App& command, Options& options) {
  InputOptions& inputs = options.inputs;
  command.add_option("INPUT", inputs.files, "[NAME=]FILE: an .npy, PNG or JPEG file for each input");
  add_model_options(command, options.model, "-w,--weights");
  command.add_option("-s,--shape", inputs.shapes, "[NAME=]1,3,224,224: an input's shape; repeatable")
      ->allow_extra_args(false);
  for (CLI::Option* option :
       {command.add_option("--mean", inputs.mean,
                           "Subtracted from pixels of 0 to 255: one number or three (default: 0)"),
        command.add_option("--std", inputs.deviation, "Then divides them (default: 255, or 1 for a uint8 input)")}) {
    option->delimiter(',')->allow_extra_args(false)->group("PICTURES");
  }
  command.add_flag("--bgr", inputs.is_bgr, "The model wants blue first")->group("PICTURES");
  // The choices are in the order of their C enumerations.
  add_choice(command, "--fit", inputs.fit, {"stretch", "cover", "pad", "pad-top-left"}, "If the proportions differ");
  add_choice(command, "--filter", inputs.filter, {"linear", "nearest", "antialias"}, "How to resize");
}

void add_timing_options(CLI::App& command, Options& options) {
  add_input_options(command, options);
  command.add_option("--seconds", options.duration.seconds, "How long to measure")
      ->check(CLI::Range(0.0, 1e6))
      ->capture_default_str();
  command.add_option("-n,--runs", options.duration.runs, "How many runs to measure instead")
      ->check(CLI::Range(1, 1 << 30));
}

void add_commands(CLI::App& app, Options& options) {
  CLI::App& inspecting =
      add_command(app, "inspect", "Show a model's inputs, outputs and compiled steps", "model.onnx", options, inspect);
  add_model_options(inspecting, options.model, "WEIGHTS,-w,--weights");
  inspecting.add_flag("--steps", options.lists_steps, "List every step");

  CLI::App& running =
      add_command(app, "run", "Run a model on files", "model.onnx cat.jpg --labels labels.txt", options, run);
  add_input_options(running, options);
  running.add_option("-o,--output", options.output, "Save every output to this .npz file");
  running.add_option("--top", options.top, "How many classes to show")
      ->check(CLI::Range(0, 1 << 30))
      ->capture_default_str();
  running.add_option("--labels", options.labels, "A text file with one class name on each line");

  const char* timing_example = "inference.pdmodel --shape 1,3,640,640 --threads 1";
  add_timing_options(
      add_command(app, "bench", "Time a model; inputs without a file are made up", timing_example, options, bench),
      options);
  CLI::App& profiling = add_command(app, "profile", "Time each step of a model", timing_example, options, profile);
  add_timing_options(profiling, options);
  profiling.add_flag("--sort", options.sorts_by_time, "List the slowest steps first");

  CLI::App& checking = add_command(app, "check", "Show what a precision gains and loses against fp32",
                                   "model.onnx cat.jpg --precision int16", options, check_precision);
  add_timing_options(checking, options);
  checking.get_option("--precision")->required()->default_str("");
  checking.add_option("--trials", options.trials, "The most loads to spend on finding the layers that cause the error")
      ->check(CLI::Range(0, 1 << 30))
      ->capture_default_str();

  CLI::App& merging =
      add_command(app, "merge", "Write a model's files into one", "inference.pdmodel -o model.merged", options, merge);
  merging.add_option("WEIGHTS,-w,--weights", options.model.weights, "The weights, unless they lie beside the model");
  merging.add_option("-o,--output", options.output, "The merged model")->required();
}

}  // namespace
}  // namespace oarlock::cli

int main(int argc, char** argv) {
  using namespace oarlock::cli;
  try {
    Options options;
    CLI::App app("Runs Paddle and ONNX models, unconverted.", "oarlock");
    app.set_version_flag("--version", paddle_version());
    app.require_subcommand(1);
    add_commands(app, options);
    try {
      app.parse(argc, app.ensure_utf8(argv));
    } catch (const CLI::ParseError& error) {
      if (app.exit(error) != 0) outcome = Outcome::kWrongCommandLine;
    }
  } catch (const std::exception& error) {
    print_error(message_of(error));
    outcome = Outcome::kFailure;
  }
  return static_cast<int>(outcome);
}
