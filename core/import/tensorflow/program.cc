#include "core/import/tensorflow/program.h"

#include <algorithm>

#include "core/graph/graph.h"

namespace oarlock::tensorflow {
namespace {

// The key that RestoreV2 reads `tensor` from, or null if it comes from elsewhere.
const std::string* restored_key(const Body& body, std::string_view tensor) {
  constexpr int kMostCopies = 8;
  Edge edge = body.find(tensor);
  for (int i = 0; i < kMostCopies && edge.node != kNoNode && body[edge.node].source->input_size() > 0; ++i) {
    const proto::Node& node = *body[edge.node].source;
    if (node.op() == "RestoreV2" && node.input_size() > 1) {
      const Edge names = body.find(node.input(1));
      const proto::Value* value = names.node == kNoNode ? nullptr : find_attribute(*body[names.node].source, "value");
      if (value == nullptr || edge.output >= static_cast<size_t>(value->tensor().string_val_size())) break;
      return &value->tensor().string_val(static_cast<int>(edge.output));
    }
    if (node.op() != "Identity") break;
    edge = body.find(node.input(0));
  }
  return nullptr;
}

}  // namespace

Program::Program(proto::Graph& graph, const ModelFiles* saved_model) : graph_(graph), saved_model_(saved_model) {
  for (const proto::Function& function : graph.library().function()) sources_[function.signature().name()] = &function;
}

const Function& Program::function(std::string_view name) {
  const auto source = sources_.find(name);
  if (source == sources_.end()) fail(ErrorCode::kInvalidModel, "the graph lacks the function ", quote(name));
  if (const auto found = functions_.find(name); found != functions_.end()) return *found->second;

  const proto::Function& definition = *source->second;
  auto function = std::make_unique<Function>(Function{Body(definition.node_def(), true)});
  for (const auto& argument : definition.signature().input_arg())
    function->arguments.push_back(function->body.add_argument(argument.name()));
  for (const auto& output : definition.signature().output_arg()) {
    const auto result = std::ranges::find(definition.ret(), output.name(), &proto::Function::Result::key);
    function->results.push_back(result == definition.ret().end() ? Edge() : function->body.find(result->value()));
    if (function->results.back().node == kNoNode) {
      fail(ErrorCode::kInvalidModel, "the function ", quote(name), " lacks its result ", quote(output.name()));
    }
  }
  function->body.analyse(function->results);
  return *(functions_[source->first] = std::move(function));
}

Tensor Program::constant(const proto::Tensor& source) {
  Tensor& tensor = constants_[&source];
  // The message is part of graph_, which is ours to change.
  if (!tensor.defined()) tensor = take_tensor(const_cast<proto::Tensor&>(source));
  return tensor;
}

// The graph's own restoring code says which key belongs to which variable. TensorFlow 2 keeps that in a function.
void Program::find_restored_variables(const Body& body, const proto::Function* function, const proto::Node* caller) {
  std::unordered_map<std::string_view, std::string_view> passed;
  for (int i = 0; function != nullptr && i < std::min(function->signature().input_arg_size(), caller->input_size());
       ++i) {
    passed[function->signature().input_arg(i).name()] = caller->input(i);
  }
  for (NodeId id = 0; id < body.size(); ++id) {
    const proto::Node& node = *body[id].source;
    if ((node.op() == "Assign" || node.op() == "AssignVariableOp") && node.input_size() > 1) {
      const std::string_view target = function != nullptr ? passed[node.input(0)] : std::string_view(node.input(0));
      if (const std::string* key = restored_key(body, node.input(1)))
        keys_[std::string(target.substr(0, target.find(':')))] = *key;
    } else if (const proto::Value* callee = find_attribute(node, "f"); callee != nullptr && function == nullptr) {
      const auto found = sources_.find(callee->func().name());
      if (found == sources_.end() || std::ranges::count(found->second->node_def(), "RestoreV2", &proto::Node::op) == 0)
        continue;
      find_restored_variables(Body(found->second->node_def(), true), found->second, &node);
    }
  }
}

Tensor Program::variable(const proto::Node& node) {
  support(saved_model_ != nullptr,
          "a GraphDef holds no value for a variable; freeze the graph, or export a SavedModel");
  if (!checkpoint_) {
    checkpoint_.emplace(*saved_model_);
    find_restored_variables(Body(graph_.node(), false), nullptr, nullptr);
  }
  const auto key = keys_.find(node.name());
  support(key != keys_.end(), "a variable that the SavedModel does not restore");
  Tensor tensor = checkpoint_->read(key->second, node.name());
  const proto::Value* dtype = find_attribute(node, "dtype");
  const proto::Value* shape = find_attribute(node, "shape");
  require(dtype != nullptr && shape != nullptr, "it lacks its type or shape");
  const TensorType declared{to_dtype(dtype->type()), to_shape(shape->shape())};
  if (!declared.admits(tensor)) {
    fail(ErrorCode::kInvalidModel, "the variables do not fit the graph: it must be ", declared, ", but is ",
         TensorType::of(tensor));
  }
  return tensor;
}

}  // namespace oarlock::tensorflow
