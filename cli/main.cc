// The `oarlock` command's options.
#include <CLI/CLI.hpp>
#include <cmath>

#include "cli/commands.h"
#include "cli/commands/ocr.h"
#include "cli/console.h"
#include "cli/files.h"
#include "cli/text.h"

namespace oarlock::cli {
namespace {

Outcome outcome = Outcome::kSuccess;  // Of the subcommand that has run.

constexpr const char* kExitStatuses = R"(
Exit status:
  0  All is well.
  1  The work failed, and there is no report.
  2  The command line is wrong.
  3  The report has bad news: an unsupported operator, a difference,
     a device that is not usable, or a file among many that failed.)";

std::string footer_with(std::initializer_list<const char*> examples) {
  std::string footer = "Examples:\n";
  for (const char* example : examples) footer += std::string("  oarlock ") + example + "\n";
  return footer + kExitStatuses;
}

CLI::App& add_command(CLI::App& app, const char* name, const char* about, std::initializer_list<const char*> examples,
                      Options& options, Outcome (*command)(const Options&)) {
  CLI::App& added = *app.add_subcommand(name, about);
  added.footer(footer_with(examples));
  if (command != doctor) {
    added.add_option("MODEL", options.model.path, "A model file, or a folder that holds one")->required();
  }
  added.add_flag("--json", options.is_json, "Report as JSON");
  added.callback([&options, command] { outcome = command(options); });
  return added;
}

void PD_CALL print_log(paddle_log_level /*level*/, const char* message, void* /*context*/) { print_error(message); }

void show_log(paddle_log_level least_level) {
  throw_if_failed(paddle_set_log_callback(print_log, nullptr, least_level));
}

void add_limits(CLI::App& command, ModelOptions& model) {
  const auto add = [&](const char* name, uint64_t& limit, const char* about) {
    return command.add_option(name, limit, about)->group("LIMITS");
  };
  for (CLI::Option* option :
       {add("--max-memory-bytes", model.max_memory_bytes, "Such as 512MB (default: the machine's memory)"),
        add("--max-tensor-bytes", model.max_tensor_bytes, "For any one tensor")}) {
    option->transform(CLI::AsSizeValue(true).description(""))->type_name("SIZE");
  }
  add("--max-nodes", model.max_nodes, "With functions inlined");
  add("--max-nesting", model.max_nesting, "Of subgraphs and functions");
  add("--max-loop-iterations", model.max_loop_iterations, "Of all the loops of one run");
  const auto set_timeout = [&model](double seconds) {
    model.timeout_ms = static_cast<int32_t>(std::ceil(seconds * 1e3));
  };
  command.add_option_function<double>("--timeout", set_timeout, "For the load, and for each run")
      ->check(CLI::Range(0.0, 2e6).description(""))
      ->type_name("SECONDS")
      ->group("LIMITS");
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
  command.add_flag_callback("-v,--verbose", [] { show_log(PADDLE_LOG_DEBUG); }, "Show the library's log");
  add_limits(command, model);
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

void add_shape_option(CLI::App& command, InputOptions& inputs) {
  command.add_option("-s,--shape", inputs.shapes, "[NAME=]1,3,224,224: an input's shape; repeatable")
      ->allow_extra_args(false);
}

void add_input_options(CLI::App& command, Options& options, const char* about) {
  InputOptions& inputs = options.inputs;
  command.add_option("INPUT", inputs.files, about);
  add_model_options(command, options.model, "-w,--weights");
  add_shape_option(command, inputs);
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
  command.add_option("--seconds", options.duration.seconds, "How long to measure")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->capture_default_str();
  command.add_option("-n,--runs", options.duration.runs, "How many runs to measure instead")
      ->check(CLI::Range(1, 1 << 30).description(""));
}

constexpr const char* kOneFileEach = "[NAME=]FILE: an .npy, PNG or JPEG file for each input; the rest are made up";
constexpr const char* kFilesOrFolder = "[NAME=]FILE: an .npy, PNG or JPEG file for each input, or a folder of pictures";

void add_inspect(CLI::App& app, Options& options) {
  CLI::App& command =
      add_command(app, "inspect", "Show a model's inputs, outputs, size and unsupported operators",
                  {"inspect model.onnx", "inspect model.onnx --shape 1,3,224,224 --draw graph.svg"}, options, inspect);
  add_model_options(command, options.model, "WEIGHTS,-w,--weights");
  add_shape_option(command, options.inputs);
  command.add_flag("--steps", options.lists_steps, "List every step");
  command.add_option("--draw", options.output, "Draw the graph before and after fusion, in this .svg or .dot file")
      ->check([](const std::string& path) {
        const std::string extension = extension_of(path);
        return std::string(extension == ".svg" || extension == ".dot" ? "" : "the name must end in .svg or .dot");
      });
}

void add_run(CLI::App& app, Options& options) {
  CLI::App& command = add_command(app, "run", "Run a model on files, or on a folder of pictures",
                                  {"run model.onnx photo.jpg --labels labels.txt",
                                   "run model.onnx x=x.npy -o outputs.npz", "run model.onnx photos --top 1 --json"},
                                  options, run);
  add_input_options(command, options, kFilesOrFolder);
  command.add_option("-o,--output", options.output,
                     "Save every output to this .npz file; for many files, to this folder");
  command.add_option("--top", options.top, "How many classes to show")
      ->check(CLI::Range(0, 1 << 30).description(""))
      ->capture_default_str();
  command.add_option("--labels", options.labels, "A text file with one class name on each line");
}

void add_bench(CLI::App& app, Options& options) {
  CLI::App& command = add_command(
      app, "bench", "Time a model",
      {"bench model.onnx --shape 1,3,224,224 --threads 1", "bench model.onnx photo.jpg --runs 100"}, options, bench);
  add_input_options(command, options, kOneFileEach);
  add_timing_options(command, options);
}

void add_profile(CLI::App& app, Options& options) {
  CLI::App& command =
      add_command(app, "profile", "Time each step of a model",
                  {"profile model.onnx --shape 1,3,224,224 --sort", "profile model.onnx photo.jpg --trace trace.json"},
                  options, profile);
  add_input_options(command, options, kOneFileEach);
  add_timing_options(command, options);
  command.add_flag("--sort", options.sorts_by_time, "List the slowest steps first");
  command.add_option("--trace", options.output, "Write the steps to this .json file, which Perfetto opens");
}

void add_check(CLI::App& app, Options& options) {
  CLI::App& command = add_command(app, "check", "Find the first node where the fast path and the reference differ",
                                  {"check model.onnx photo.jpg", "check model.onnx photo.jpg --precision int16",
                                   "check model.onnx photos --tolerance 0.01"},
                                  options, check_model);
  add_input_options(command, options, kFilesOrFolder);
  command.add_option("--tolerance", options.tolerance, "The largest error that is no difference")
      ->check(CLI::Range(0.0, 1e30).description(""))
      ->default_str(general(kDefaultTolerance));
  command.option_defaults()->group("WITH A REDUCED PRECISION");
  add_timing_options(command, options);
  command.add_option("--trials", options.trials, "The most loads to spend on finding the layers that cause the error")
      ->check(CLI::Range(0, 1 << 30).description(""))
      ->capture_default_str();
}

void add_ocr(CLI::App& app, OcrOptions& options) {
  CLI::App& command = *app.add_subcommand("ocr", "Read the text in pictures with PP-OCR models");
  command.footer(footer_with({"ocr page.png --det det.onnx --rec rec.onnx --dict dict.txt --draw boxes.png",
                              "ocr photos --det det.onnx --cls cls.onnx --rec rec.onnx --dict dict.txt --json"}));
  command.add_option("PICTURE", options.pictures, "A PNG or JPEG file, or a folder of them")->required();
  command.add_option("--det", options.detection, "The detection model")->envname("OARLOCK_OCR_DET");
  command.add_option("--cls", options.orientation, "The orientation model, for lines that are upside down")
      ->envname("OARLOCK_OCR_CLS");
  command.add_option("--rec", options.recognition, "The recognition model")->envname("OARLOCK_OCR_REC")->required();
  command.add_option("--dict", options.dictionary, "Its dictionary, unless that is in its metadata or inference.yml")
      ->envname("OARLOCK_OCR_DICT");
  command.add_flag("--line", options.is_one_line, "Read each picture as one line, with no detection");
  command.add_option("--draw", options.drawing, "Draw the boxes into this picture, or for a folder into this folder");
  command.add_flag("--json", options.is_json, "Report as JSON, with boxes and scores");
  paddle_ocr_options& settings = options.settings;
  command.add_option("-t,--threads", settings.threads, "The most that one picture uses (default: every core)");
  command.add_option("--device", options.device, "cpu, cuda, cuda:N, onednn or reference")->capture_default_str();
  command.add_option("--precision", options.precision, "fp32, or a less exact one")->capture_default_str();
  command.option_defaults()->group("TUNING");
  command.add_option("--max-side", settings.max_side, "Shrink a longer side to this for the detector (default: 4000)");
  command.add_option("--min-side", settings.min_side, "Enlarge a shorter side to this for the detector");
  command.add_option("--pixel-threshold", settings.pixel_threshold,
                     "The probability that a pixel needs (default: 0.3)");
  command.add_option("--box-threshold", settings.box_threshold, "The mean that a box needs (default: 0.6)");
  command.add_option("--unclip-ratio", settings.unclip_ratio, "How far boxes grow (default: 1.5)");
  command.add_option_function<float>(
      "--min-score", [&settings](float score) { settings.min_score = score == 0 ? -1 : score; },
      "Leave out lines with a lower score (default: 0.5)");
  command.add_option("--line-height", settings.line_height, "The recogniser's height (default: the model's, or 48)");
  command.add_option("--batch-size", settings.batch_size, "How many lines are padded to one width (default: 6)");
  command.callback([&options] { outcome = ocr(options); });
}

void add_merge(CLI::App& app, Options& options) {
  CLI::App& command =
      add_command(app, "merge", "Write a model's files into one", {"merge model.onnx -o model.merged"}, options, merge);
  command.add_option("WEIGHTS,-w,--weights", options.model.weights, "The weights, unless they lie beside the model");
  command.add_option("-o,--output", options.output, "The merged model")->required();
}

void add_doctor(CLI::App& app, Options& options) {
  CLI::App& command = add_command(app, "doctor", "Show what this machine can run, and why not the rest",
                                  {"doctor", "doctor --device cuda"}, options, doctor);
  command.add_option("--device", options.model.device, "The exit status is 3 unless this one is usable")
      ->capture_default_str();
}

}  // namespace
}  // namespace oarlock::cli

int main(int argc, char** argv) {
  using namespace oarlock::cli;
  try {
    show_log(PADDLE_LOG_WARNING);
    Options options;
    CLI::App app("Runs Paddle, ONNX, Caffe and TensorFlow models, unconverted.", "oarlock");
    app.set_version_flag("--version", paddle_version());
    app.require_subcommand(1);
    app.get_formatter()->column_width(36);
    app.get_formatter()->enable_footer_formatting(false);
    app.footer(footer_with({"inspect model.onnx", "run model.onnx photo.jpg", "run --help"}));
    app.failure_message([](const CLI::App*, const CLI::Error& error) {
      return "oarlock: " + printable(error.what()) + "\nRun with --help for more information.\n";
    });
    for (const auto add : {add_inspect, add_run, add_bench, add_profile, add_check, add_merge, add_doctor})
      add(app, options);
    OcrOptions ocr_options;
    add_ocr(app, ocr_options);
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
