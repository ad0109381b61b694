#include "core/import/onnx/scope.h"

#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/source_node.h"

namespace oarlock::onnx {
namespace {

std::string_view name_of(const onnx_proto::Node& node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
}

std::string type_of(const onnx_proto::Node& node) {
  return is_standard_domain(node.domain()) ? node.op_type() : concat(node.domain(), '.', node.op_type());
}

// Lists the operators that we lack even where conversion will not reach them, behind a refused node.
void list_unknown_operators(ModelContext& model, const onnx_proto::Node& node,
                            std::unordered_set<const onnx_proto::Function*>& visited) {
  const auto visit = [&](const Nodes& nodes) {
    if (nodes.empty()) return;
    const Nesting nesting;
    for (const onnx_proto::Node& inner : nodes) list_unknown_operators(model, inner, visited);
  };
  for (const onnx_proto::Attribute& attribute : node.attribute()) visit(attribute.g().node());
  if (find_operator(node.domain(), node.op_type()) != nullptr) return;
  if (const onnx_proto::Function* function = model.function_of(node)) {
    if (visited.insert(function).second) visit(function->node());
  } else {
    model.unsupported.add(type_of(node), name_of(node), why_refused(node.domain(), node.op_type()));
  }
}

}  // namespace

ModelContext::ModelContext(const onnx_proto::Model& model, const ModelFiles& files)
    : opsets(model.opset_import()), tensors(files) {
  for (const onnx_proto::Function& function : model.functions()) {
    functions[{function.domain(), function.name(), function.overload()}] = &function;
  }
}

const onnx_proto::Function* ModelContext::function_of(const onnx_proto::Node& node) const {
  const auto found = functions.find({node.domain(), node.op_type(), node.overload()});
  return found == functions.end() ? nullptr : found->second;
}

Scope::Scope(ModelContext& model, Region& region) : model_(model), region_(region), opsets_(&model.opsets) {}

Scope::Scope(Scope& outer, Region& region)
    : model_(outer.model_),
      region_(region),
      outer_(&outer),
      opsets_(outer.opsets_),
      is_main_(false),
      arguments_(outer.arguments_) {}

void Scope::bind_weights(const onnx_proto::Graph& graph) {
  for (const auto& stored : graph.initializer()) bindings_.try_emplace(stored.name(), Binding{.weights = &stored});
  for (const auto& stored : graph.sparse_initializer()) {
    bindings_.try_emplace(stored.values().name(), Binding{.sparse_weights = &stored});
  }
}

Term Scope::find(std::string_view name) {
  if (name.empty()) return {};
  const auto found = bindings_.find(name);
  if (found == bindings_.end() && outer_ != nullptr) return region_.adopt(outer_->find(name));
  if (found == bindings_.end()) fail(ErrorCode::kInvalidModel, "it reads ", quote(name), ", which nothing defines");
  Binding& binding = found->second;
  if (binding.is_refused_output) throw RefusedValue();
  support(binding.refusal.empty(), binding.refusal);
  if (binding.weights != nullptr) {
    binding = {.term = region_.constant(model_.tensors.read(*binding.weights))};
  } else if (binding.sparse_weights != nullptr) {
    binding = {.term = region_.constant(model_.tensors.read(*binding.sparse_weights))};
  }
  return binding.term;
}

const onnx_proto::Attribute* Scope::resolve(const onnx_proto::Attribute& attribute) const {
  if (attribute.ref_attr_name().empty()) return &attribute;
  const auto found = arguments_.find(attribute.ref_attr_name());
  return found == arguments_.end() ? nullptr : found->second;
}

int64_t Scope::opset_of(std::string_view domain) const {
  const bool standard = is_standard_domain(domain);
  for (const Opsets* opsets : {opsets_, &model_.opsets}) {
    for (const onnx_proto::OperatorSet& opset : *opsets) {
      if (standard ? !is_standard_domain(opset.domain()) : opset.domain() != domain) continue;
      if (standard && opset.version() > kNewestOpset) {
        fail(ErrorCode::kUnsupported, "opset ", opset.version(), " is newer than ", kNewestOpset);
      }
      return opset.version();
    }
  }
  require(!standard, "the model does not say which opset it uses");
  return 1;
}

std::vector<Term> Scope::inline_function(const onnx_proto::Node& node, const onnx_proto::Function& function) {
  require(node.input_size() <= function.input_size() && node.output_size() <= function.output_size(),
          "it has more inputs or outputs than the function that it calls");
  Scope body(*this, region_);
  body.outer_ = nullptr;
  body.opsets_ = &function.opset_import();
  body.arguments_.clear();
  for (const auto& fallback : function.attribute_proto()) body.arguments_[fallback.name()] = &fallback;
  for (const auto& attribute : node.attribute()) {
    if (const auto* value = resolve(attribute)) body.arguments_[attribute.name()] = value;
  }
  for (int i = 0; i < function.input_size(); ++i) {
    body.bind(function.input(i), i < node.input_size() ? find(node.input(i)) : Term());
  }
  std::vector<std::string> outputs;
  for (int i = 0; i < node.output_size(); ++i) outputs.push_back(node.output(i).empty() ? "" : function.output(i));
  return body.convert_and_find(function.node(), outputs);
}

std::vector<Term> Scope::convert_node(const onnx_proto::Node& node) {
  const Operator* known = find_operator(node.domain(), node.op_type());
  if (known == nullptr) {
    const onnx_proto::Function* function = model_.function_of(node);
    if (function == nullptr) throw RefusedValue();
    return inline_function(node, *function);
  }
  region_.builder().set_node_name(std::string(name_of(node)));
  SourceNode source(*this, node, opset_of(node.domain()));
  source.set_output(0, known->convert(source));
  source.require_attributes_read();
  for (size_t i = 0; i < source.output_count(); ++i) {
    if (source.wants(i) && !source.outputs()[i]) fail(ErrorCode::kUnsupported, "output ", i, " is not supported");
  }
  return source.outputs();
}

void Scope::convert(const Schedule& schedule) {
  if (is_main_) {
    std::unordered_set<const onnx_proto::Function*> visited;
    for (const onnx_proto::Node* node : schedule.nodes) list_unknown_operators(model_, *node, visited);
  }
  for (const onnx_proto::Node* node : schedule.nodes) {
    try {
      const std::vector<Term> outputs = convert_node(*node);
      for (int i = 0; i < node->output_size(); ++i) bind(node->output(i), outputs[static_cast<size_t>(i)]);
      continue;
    } catch (const RefusedValue&) {
      // Its cause is listed already.
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) {
        // A shape rule blames its caller's arguments, but here they come from the model.
        const ErrorCode code = error.code() == ErrorCode::kInvalidArgument ? ErrorCode::kInvalidModel : error.code();
        const std::string label = concat(' ', quote(name_of(*node)), ": ");
        std::string_view cause = error.what();
        if (const size_t at = cause.find(label); at < cause.find(':')) cause.remove_prefix(at + label.size());
        fail(code, quote(type_of(*node)), " node", label, cause);
      }
      model_.unsupported.add(type_of(*node), name_of(*node), error.what());
    }
    for (const std::string& name : node->output()) bindings_[name] = {.is_refused_output = true};
  }
}

std::vector<Term> Scope::convert_and_find(const Nodes& nodes, std::span<const std::string> outputs) {
  count_nodes(1 + static_cast<uint64_t>(nodes.size()));  // A body may be converted any number of times.
  convert(schedule(nodes, outputs));
  std::vector<Term> terms;
  for (const std::string& name : outputs) terms.push_back(find(name));
  return terms;
}

std::vector<Term> Scope::convert(const onnx_proto::Graph& graph) {
  bind_weights(graph);
  std::vector<std::string> outputs;
  for (const auto& output : graph.output()) outputs.push_back(output.name());
  return convert_and_find(graph.node(), outputs);
}

}  // namespace oarlock::onnx
