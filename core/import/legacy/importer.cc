#include "core/import/legacy/importer.h"

#include "core/import/legacy/scope.h"
#include "core/import/unsupported.h"

namespace oarlock::legacy {
namespace {

constexpr std::string_view kTrainingLayers[] = {"multi-class-cross-entropy",
                                                "multi_class_cross_entropy_with_selfnorm",
                                                "soft_binary_class_cross_entropy",
                                                "multi_binary_label_cross_entropy",
                                                "square_error",
                                                "smooth_l1",
                                                "huber_regression",
                                                "huber_classification",
                                                "rank-cost",
                                                "lambda_cost",
                                                "sum_cost",
                                                "crf",
                                                "ctc",
                                                "warp_ctc",
                                                "nce",
                                                "hsigmoid",
                                                "multibox_loss",
                                                "cross_entropy_over_beam",
                                                "auc-validation",
                                                "pnpair-validation"};

// A layer's main tensor has its name, and each other one this suffix too.
constexpr std::string_view kSuffixes[kPartCount] = {".value",    ".ids",  ".prob",   ".offsets0",
                                                    ".offsets1", ".rows", ".columns"};

std::string port_name(const std::string& layer, Part part, bool is_main) {
  return is_main ? layer : concat(layer, kSuffixes[static_cast<size_t>(part)]);
}

Part offsets_part(size_t level) { return level == 0 ? Part::kOffsets0 : Part::kOffsets1; }

Flow add_inputs(ShapeTracker& builder, const std::string& name, const InputForm& form, size_t index,
                std::vector<Binding>& bindings) {
  using enum InputForm::Kind;
  const auto add = [&](Part part, bool is_main = false, Shape shape = {}) {
    shape.insert(0, kUnknownDim);
    bindings.push_back({index, part});
    const TensorType type{part == Part::kValue ? DType::kFloat32 : DType::kInt64, shape};
    return Term(builder, builder.add_input(port_name(name, part, is_main), type));
  };
  Flow flow;
  if (form.kind == kAbsent) fail(ErrorCode::kInvalidArgument, "input ", quote(name), " was not given");
  if (form.kind == kIds) {
    flow.rows = add(Part::kIds, true);
  } else if (form.kind == kDense) {
    flow.rows = add(Part::kValue, true, form.row);
    flow.has_frame = form.row.rank() > 1;
  } else {
    flow.sparse = {add(Part::kSparseOffsets), add(Part::kSparseColumns),
                   form.kind == kSparse ? add(Part::kValue, true) : Term(), form.row[0]};
  }
  for (size_t level = 0; level < form.levels; ++level) flow.levels.push_back(add(offsets_part(level)));
  if (form.has_valid_offsets) return flow;
  builder.set_node_name(name);
  for (size_t level = 0; level < form.levels; ++level) {
    const Term items = level + 1 < form.levels ? flow.levels[level + 1].size(0) - 1 : flow.dense().size(0);
    flow.levels[level] = checked_offsets(flow.levels[level], items, quote(port_name(name, offsets_part(level), false)));
  }
  return flow;
}

void add_outputs(const std::string& name, const Flow& flow, size_t index, std::vector<Binding>& bindings) {
  const auto add = [&](Term term, Part part, bool is_main = false) {
    if (!term) return;
    bindings.push_back({index, part});
    term.builder().add_output(port_name(name, part, is_main), term.id());
  };
  require(flow.levels.size() <= 2, "output ", quote(name), " has more than two levels of sequences");
  add(flow.dense(), flow.holds_ids() ? Part::kIds : Part::kValue, true);
  add(flow.value_beside_ids, Part::kValue);
  add(flow.prob, Part::kProb);
  for (size_t level = 0; level < flow.levels.size(); ++level) add(flow.levels[level], offsets_part(level));
}

}  // namespace

Topology::Names check_layers(const Topology& topology, std::span<const std::string> outputs) {
  require(!outputs.empty(), "the config names no output layers");
  const Topology::Names roots(topology.root_layers().begin(), topology.root_layers().end());
  for (const std::string& name : outputs) {
    if (roots.contains(name)) continue;
    fail(ErrorCode::kInvalidArgument, "the network has no layer named ", quote(name), " outside a recurrent group");
  }
  Topology::Names needed = topology.needed_by(outputs);
  UnsupportedOperators unsupported;
  for (const auto& layer : topology.config().layers()) {
    if (!needed.contains(layer.name()) || is_structural(layer.type()) || find_conversion(layer.type())) continue;
    const bool is_for_training = std::ranges::count(kTrainingLayers, layer.type()) > 0;
    unsupported.add(layer.type(), layer.name(),
                    is_for_training ? "it is only for training; make the layer before it the output" : "");
  }
  unsupported.fail_if_any([&](Outline& outline) {
    for (const auto* input : topology.inputs()) {
      if (needed.contains(input->name())) outline.inputs.push_back({input->name()});
    }
    for (const std::string& name : outputs) outline.outputs.push_back({name});
    for (const auto& stored : topology.config().parameters()) outline.parameters += static_cast<double>(stored.size());
  });
  return needed;
}

Graph make_graph(const Request& request, Bindings& bindings) {
  const Topology& topology = request.topology;
  const Topology::Names needed = check_layers(topology, request.outputs);
  Graph graph;
  ShapeTracker builder(graph, request.evaluate);
  Scope scope(request, needed, builder);
  for (size_t i = 0; i < topology.inputs().size(); ++i) {
    const std::string& name = topology.inputs()[i]->name();
    if (!needed.contains(name)) continue;
    scope.bind(
        name, add_inputs(builder, name, i < request.forms.size() ? request.forms[i] : InputForm(), i, bindings.inputs));
  }
  for (const std::string_view name : topology.root_layers()) scope.convert(name);
  for (size_t i = 0; i < request.outputs.size(); ++i) {
    add_outputs(request.outputs[i], scope.flow(request.outputs[i]), i, bindings.outputs);
  }
  return graph;
}

bool is_model(const Blob& blob) { return is_merged(blob) || is_config(blob); }

Graph import_model(const ModelFiles& files, const ImportOptions& options) {
  const Topology topology(config_of(files.graph()));
  const std::vector<std::string>& outputs = options.outputs.empty() ? topology.outputs() : options.outputs;
  check_layers(topology, outputs);
  const Parameters parameters = read_parameters(topology, files);
  Bindings bindings;
  return make_graph({topology, parameters, usual_forms(topology), outputs, options.evaluate}, bindings);
}

}  // namespace oarlock::legacy
