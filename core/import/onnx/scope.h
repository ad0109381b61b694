// Converts the nodes of one graph or function body, and holds the values that its names stand for.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "core/base/limits.h"
#include "core/graph/region.h"
#include "core/import/onnx/dependencies.h"
#include "core/import/onnx/tensors.h"
#include "core/import/unsupported.h"

namespace oarlock::onnx {

using Opsets = google::protobuf::RepeatedPtrField<onnx_proto::OperatorSet>;

// What all scopes of one import share.
struct ModelContext {
  using FunctionKey = std::tuple<std::string_view, std::string_view, std::string_view>;  // Domain, name, overload.

  ModelContext(const onnx_proto::Model& model, const ModelFiles& files);
  // Null unless the node calls a function that the model defines.
  const onnx_proto::Function* function_of(const onnx_proto::Node& node) const;

  const Opsets& opsets;
  TensorReader tensors;
  std::map<FunctionKey, const onnx_proto::Function*> functions;
  UnsupportedOperators unsupported;
};

// Thrown on reading a value whose node was refused. That node is in ModelContext::unsupported already.
struct RefusedValue {};

class Scope {
 public:
  Scope(ModelContext& model, Region& region);
  // For a subgraph, which sees the names of `outer` too. `region` is the outer one, or lies within it.
  Scope(Scope& outer, Region& region);

  ModelContext& model() const { return model_; }
  Region& region() const { return region_; }

  void bind(std::string_view name, Term term) { bindings_[name] = {.term = term}; }
  // Each node that reads `name` will be refused for this reason.
  void refuse(std::string_view name, std::string reason) { bindings_[name] = {.refusal = std::move(reason)}; }
  bool is_bound(std::string_view name) const { return bindings_.contains(name); }
  // Weights are read when they are first used.
  void bind_weights(const onnx_proto::Graph& graph);
  // An empty name gives an empty term.
  Term find(std::string_view name);
  // Follows a reference to an attribute of the calling node; null if that has none.
  const onnx_proto::Attribute* resolve(const onnx_proto::Attribute& attribute) const;

  void convert(const Schedule& schedule);
  // Converts a subgraph whose inputs are bound, and returns its outputs.
  std::vector<Term> convert(const onnx_proto::Graph& graph);

 private:
  // At most one field is set. None is for an omitted argument of a function.
  struct Binding {
    Term term;
    const onnx_proto::Tensor* weights = nullptr;
    const onnx_proto::SparseTensor* sparse_weights = nullptr;
    std::string refusal;
    bool is_refused_output = false;
  };

  std::vector<Term> convert_node(const onnx_proto::Node& node);
  std::vector<Term> inline_function(const onnx_proto::Node& node, const onnx_proto::Function& function);
  std::vector<Term> convert_and_find(const Nodes& nodes, std::span<const std::string> outputs);
  int64_t opset_of(std::string_view domain) const;

  ModelContext& model_;
  Region& region_;
  Scope* outer_ = nullptr;
  const Opsets* opsets_;
  bool is_main_ = true;
  Nesting nesting_;
  std::map<std::string_view, const onnx_proto::Attribute*> arguments_;
  std::unordered_map<std::string_view, Binding> bindings_;
};

}  // namespace oarlock::onnx
