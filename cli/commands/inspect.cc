#include <algorithm>
#include <map>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/drawing.h"
#include "cli/files.h"
#include "cli/report.h"

namespace oarlock::cli {
namespace {

std::string dtype_text(const Json& tensor) {
  if (tensor["dtype"].is_null()) return "?";
  return (tensor["is_list"] ? "list of " : "") + tensor["dtype"].get<std::string>();
}

std::string shape_text(const Json& tensor) {
  if (tensor["shape"].is_null()) return tensor["dtype"].is_null() ? "" : "any shape";
  Shape shape;
  for (const Json& axis : tensor["shape"]) shape.push_back(axis.is_null() ? -1 : axis.get<int64_t>());
  return to_text(shape);
}

void add_ports(Report& report, const Json& graph) {
  std::vector<Row> rows;
  for (const std::string kind : {"input", "output"}) {
    for (Json& port : report.json[kind + "s"] = graph[kind + "s"]) {
      port.erase("value");
      rows.push_back({kind, port["name"], dtype_text(port), shape_text(port)});
    }
  }
  report.add_table(rows, "llll");
}

void add_flops(Report& report, const Json& graph, const Model& model, const std::vector<Tensor>& inputs) {
  double flops = 0;
  int64_t uncounted = 0;
  for (const Json& node : graph["nodes"]) {
    uncounted += node["flops"].is_null() ? 1 : 0;
    flops += node["flops"].is_null() ? 0 : node["flops"].get<double>();
  }
  std::string shown = count_text(flops);
  Json shapes = Json::object();
  for (size_t i = 0; i < inputs.size(); ++i) {
    shapes[model.inputs()[i].name] = inputs[i].shape();
    shown += (i == 0 ? " for " : ", ") + model.inputs()[i].name + " " + to_text(inputs[i].shape());
  }
  const bool needs_shapes = uncounted > 0 && inputs.empty();
  if (uncounted > 0) shown += "; and " + std::to_string(uncounted) + " nodes whose work depends on the data";
  report.fact("flops", needs_shapes ? Json() : Json(flops),
              needs_shapes ? "depend on the inputs: give --shape" : shown);
  report.json["flops_shapes"] = shapes;
  report.json["uncounted_nodes"] = uncounted;
}

void add_steps(Report& report, const std::vector<Step>& steps, bool lists_each) {
  std::vector<Row> rows = {{"steps", "operator", "back end"}};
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
  if (lists_each) report.add_table(rows, "lll");
}

void add_unsupported(Report& report, const Json& unsupported) {
  std::vector<Row> rows = {{"nodes", "unsupported operator", "first node", "why"}};
  for (const Json& lack : unsupported)
    rows.push_back({lack["count"].dump(), lack["op"], lack["first_node"], lack["reason"]});
  report.add_table(rows, "rlll");
  report.text +=
      "\nThe model cannot be loaded. --tensor NAME leaves out the operators that this tensor does not need.\n";
}

Drawing drawing_of(const Json& graph, const std::string& title) {
  Drawing drawing = {title + ": " + std::to_string(graph["nodes"].size()) + " nodes", {}};
  std::map<int64_t, size_t> box_of;  // By value.
  const auto add_source = [&](const Json& value) {
    const auto found = box_of.find(value);
    std::vector<size_t>& sources = drawing.boxes.back().sources;
    if (found != box_of.end() && std::ranges::count(sources, found->second) == 0) sources.push_back(found->second);
  };
  for (const Json& input : graph["inputs"]) {
    box_of[input["value"]] = drawing.boxes.size();
    drawing.boxes.push_back({"input", input["name"], shape_text(input), true});
  }
  for (const Json& node : graph["nodes"]) {
    drawing.boxes.push_back({node["op"], node["name"], shape_text(node["outputs"][0])});
    for (const Json& value : node["reads"]) add_source(value);
    for (const Json& output : node["outputs"]) box_of[output["value"]] = drawing.boxes.size() - 1;
  }
  for (const Json& output : graph["outputs"]) {
    drawing.boxes.push_back({"output", output["name"], shape_text(output), true});
    add_source(output["value"]);
  }
  return drawing;
}

}  // namespace

Outcome inspect(const Options& options) {
  const Progress progress("inspecting");
  const Graph graph(options.model);
  Json imported = Json::parse(graph.describe(PADDLE_GRAPH_STAGE_IMPORTED));
  const int64_t parameters = imported["parameters"];
  if (!imported["unsupported"].empty()) {
    Report report;
    report.fact("format", imported["format"].get<std::string>());
    report.fact("parameters", parameters);
    report.json["flops"] = nullptr;
    add_ports(report, imported);
    add_unsupported(report, report.json["unsupported"] = imported["unsupported"]);
    if (!options.output.empty()) print_error("'" + options.output + "' is not drawn: the model cannot be loaded");
    report.print(options.is_json);
    return Outcome::kBadNews;
  }

  const Model model = graph.compile(0, imported["nodes"].size());
  std::vector<Tensor> inputs = shaped_inputs(model, options.inputs);
  try {
    if (!inputs.empty()) imported = Json::parse(graph.describe(PADDLE_GRAPH_STAGE_IMPORTED, inputs));
  } catch (const Error&) {
    // The sizes that a file declares, or a batch of one, may not be any that the model can take.
    if (!options.inputs.shapes.empty()) throw;
    inputs.clear();
  }
  if (!options.output.empty()) {
    const Json fused = Json::parse(graph.describe(PADDLE_GRAPH_STAGE_FUSED, inputs));
    const std::vector<Drawing> drawings = {drawing_of(imported, "Before fusion"), drawing_of(fused, "After fusion")};
    write_file(options.output, extension_of(options.output) == ".svg" ? to_svg(drawings) : to_dot(drawings));
  }

  Report report = report_on(model);
  report.fact("parameters", parameters);
  add_flops(report, imported, model, inputs);
  report.fact("unsupported", Json::array(), "none");
  add_ports(report, imported);
  add_steps(report, model.steps(), options.lists_steps);
  report.print(options.is_json);
  return Outcome::kSuccess;
}

}  // namespace oarlock::cli
