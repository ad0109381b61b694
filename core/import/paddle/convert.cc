#include "core/import/paddle/convert.h"

#include <algorithm>
#include <unordered_set>

#include "core/import/paddle/conversions.h"
#include "core/import/paddle/weights.h"
#include "core/import/prune.h"
#include "core/import/unsupported.h"

namespace oarlock::paddle {
namespace {

const Conversion* find_conversion(std::string_view type) {
  for (const auto table : {image_conversions, elementwise_conversions, linear_conversions, movement_conversions,
                           reduction_conversions, value_conversions}) {
    const std::span<const Conversion> conversions = table();
    const auto found = std::ranges::find(conversions, type, &Conversion::type);
    if (found != conversions.end()) return &*found;
  }
  return nullptr;
}

std::vector<std::string_view> variables_of(const std::vector<Slot>& slots) {
  std::vector<std::string_view> names;
  for (const Slot& slot : slots) names.insert(names.end(), slot.variables.begin(), slot.variables.end());
  return names;
}

// Operators have no names, so each goes by its main output.
std::string_view name_of(const Operator& source) {
  if (source.outputs.empty()) return {};
  const auto main = std::ranges::find_if(
      source.outputs, [](const Slot& slot) { return slot.name == "Out" || slot.name == "Output" || slot.name == "Y"; });
  return (main == source.outputs.end() ? source.outputs[0] : *main).variables[0];
}

class Converter {
 public:
  Converter(const Program& program, const ImportOptions& options)
      : program_(program), options_(options), builder_(graph_, options.evaluate) {}

  Graph run(const ModelFiles& files) && {
    const std::vector<std::string>& outputs = options_.outputs.empty() ? program_.outputs : options_.outputs;
    if (outputs.empty()) {
      fail(ErrorCode::kInvalidModel, quote(files.graph().name()),
           " has no outputs: it is a training program, or is damaged; save it with save_inference_model");
    }
    std::vector<NodeNames> names;
    names.reserve(program_.operators.size());
    for (const Operator& source : program_.operators) {
      names.push_back({variables_of(source.inputs), variables_of(source.outputs)});
    }
    const Pruned pruned = prune(names, outputs);

    for (auto& [name, tensor] : read_weights(program_, files, pruned.sources)) {
      scope_[name] = builder_.constant(std::move(tensor));
    }
    for (const std::string& name : program_.inputs) {
      if (options_.outputs.empty() || pruned.sources.contains(name)) add_input(name);
    }
    for (size_t i = 0; i < names.size(); ++i) {
      if (pruned.is_needed[i]) add_operator(program_.operators[i], names[i]);
    }
    for (const std::string& name : outputs) report_if_not_computed(name);
    unsupported_.fail_if_any();
    for (const std::string& name : outputs) add_output(name);
    return std::move(graph_);
  }

 private:
  std::optional<TensorType> declared_type(std::string_view name) const {
    const auto found = program_.variables.find(name);
    return found == program_.variables.end() ? std::nullopt : found->second.declared;
  }

  void add_input(const std::string& name) {
    const std::optional<TensorType> declared = declared_type(name);
    if (!declared) fail(ErrorCode::kUnsupported, "the input ", quote(name), " is not a tensor of numbers");
    if (scope_.contains(name)) fail(ErrorCode::kInvalidModel, "the input ", quote(name), " is defined twice");
    const TensorType required{declared->dtype, Shape::filled(declared->shape->rank(), kUnknownDim)};
    scope_[name] = builder_.add_input(name, required, declared);
  }

  void add_output(const std::string& name) {
    const auto found = scope_.find(name);
    if (found == scope_.end()) {
      fail(options_.outputs.empty() ? ErrorCode::kInvalidModel : ErrorCode::kInvalidArgument,
           "the model has no tensor named ", quote(name));
    }
    if (std::ranges::count(graph_.outputs, name, &Port::name) > 0) return;
    std::optional<TensorType> declared = declared_type(name);
    // Fluid declares float32 for some outputs that are integers.
    if (declared) declared->dtype = builder_.dtype(found->second);
    builder_.add_output(name, found->second, declared);
  }

  void add_operator(const Operator& source, const NodeNames& names) {
    for (const std::string_view name : names.reads) report_if_not_computed(name);
    const Conversion* conversion = find_conversion(source.type);
    if (conversion == nullptr) unsupported_.add(source.type, name_of(source));
    const bool has_inputs = std::ranges::none_of(names.reads, [&](auto name) { return lost_.contains(name); });
    if (conversion == nullptr || !has_inputs || !try_convert(*conversion, source, names)) {
      lost_.insert(names.writes.begin(), names.writes.end());
    }
  }

  bool try_convert(const Conversion& conversion, const Operator& source, const NodeNames& names) {
    builder_.set_node_name(std::string(name_of(source)));
    try {
      Call call(program_, source, scope_, builder_);
      conversion.convert(call, builder_);
      const auto written = std::move(call).finish();
      for (const std::string_view name : names.writes) {
        // Batch normalisation names its statistics as outputs too, and leaves them as they are.
        if (std::ranges::count(names.reads, name) == 0) not_computed_[name] = &source;
      }
      for (const auto& [name, value] : written) {
        scope_[name] = value;
        not_computed_.erase(name);
      }
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) {
        fail(error.code() == ErrorCode::kInvalidArgument ? ErrorCode::kInvalidModel : error.code(), "operator ",
             quote(source.type), " at node ", quote(name_of(source)), ": ", error.what());
      }
      unsupported_.add(source.type, name_of(source), error.what());
      return false;
    }
  }

  // Conversions leave out the results that only training reads.
  void report_if_not_computed(std::string_view name) {
    const auto found = not_computed_.find(name);
    if (found == not_computed_.end()) return;
    unsupported_.add(found->second->type, name_of(*found->second), concat("its output ", quote(name)));
    lost_.insert(found->first);
    not_computed_.erase(found);
  }

  const Program& program_;
  const ImportOptions& options_;
  Graph graph_;
  Builder builder_;
  Scope scope_;
  std::unordered_map<std::string_view, const Operator*> not_computed_;
  // Variables that depend on something unsupported. What reads them is checked by its type alone.
  std::unordered_set<std::string_view> lost_;
  UnsupportedOperators unsupported_;
};

}  // namespace

Graph convert(const Program& program, const ModelFiles& files, const ImportOptions& options) {
  return Converter(program, options).run(files);
}

}  // namespace oarlock::paddle
