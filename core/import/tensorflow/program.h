#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/import/tensorflow/body.h"
#include "core/import/tensorflow/checkpoint.h"
#include "core/import/unsupported.h"

namespace oarlock::tensorflow {

struct Function {
  Body body;
  std::vector<NodeId> arguments;
  std::vector<Edge> results;
};

// What all the scopes of one import share: the graph's functions, constants and variables.
class Program {
 public:
  // `saved_model` holds the variables, and is null for a frozen graph.
  Program(proto::Graph& graph, const ModelFiles* saved_model);

  bool has_function(std::string_view name) const { return sources_.contains(name); }
  const Function& function(std::string_view name);
  Tensor constant(const proto::Tensor& source);
  Tensor variable(const proto::Node& node);

  UnsupportedOperators unsupported;

 private:
  void find_restored_variables(const Body& body, const proto::Function* function, const proto::Node* caller);

  proto::Graph& graph_;
  const ModelFiles* saved_model_;
  std::unordered_map<std::string_view, const proto::Function*> sources_;
  std::map<std::string_view, std::unique_ptr<Function>> functions_;
  std::unordered_map<const proto::Tensor*, Tensor> constants_;
  std::optional<Checkpoint> checkpoint_;
  std::map<std::string, std::string> keys_;  // In the checkpoint, by the name of the variable's node.
};

}  // namespace oarlock::tensorflow
