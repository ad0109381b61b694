#include "core/import/tensorflow/scope.h"

#include <algorithm>

#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

// An error that names its node already.
struct NodeError : Error {
  using Error::Error;
};

}  // namespace

Scope::Scope(Program& program, const Body& body, Region& region, bool is_conditional)
    : program_(program), body_(body), region_(region), is_conditional_(is_conditional) {}

Scope::Scope(Scope& outer, size_t context, Region& region)
    : program_(outer.program_),
      body_(outer.body_),
      region_(region),
      outer_(&outer),
      context_(context),
      is_conditional_(outer.is_conditional_ || !body_.context(context).is_loop) {}

// A side of a branch that has no scope of its own, as when the condition is a constant, is part of what surrounds it.
Scope& Scope::home(NodeId node) {
  for (size_t context = body_[node].context;; context = body_.context(context).parent) {
    for (Scope* scope = this; scope != nullptr; scope = scope->outer_) {
      if (scope->context_ == context) return *scope;
    }
    if (body_.context(context).is_loop) {
      throw NodeError(ErrorCode::kInvalidArgument,
                      concat(quote(body_[node].name()), " lies inside a loop, so it has no value outside"));
    }
  }
}

Term Scope::get(Edge edge) {
  if (!is_converted(edge.node)) convert_with_inputs(edge.node);
  const Terms& outputs = home(edge.node).results_[edge.node];
  if (edge.output < outputs.size()) return region_.adopt(outputs[edge.output]);
  const BodyNode& node = body_[edge.node];
  if (!outputs.empty() && outputs[0])
    program_.unsupported.add(node.op, node.name(), concat("its output ", edge.output));
  return {};
}

Terms Scope::get_results(const std::vector<Edge>& edges) {
  // In this order, what a branch reads from outside is there already, so a chain of branches does not recurse.
  for (const NodeId node : body_.needed()) {
    if (body_[node].context == context_) convert_with_inputs(node);
  }
  Terms results;
  for (const Edge edge : edges) results.push_back(get(edge));
  return results;
}

std::vector<NodeId> Scope::prerequisites(NodeId node) {
  const BodyNode& source = body_[node];
  if (source.op == "Merge") return merge_prerequisites(node);
  if (source.op == "Exit") return body_.context(body_.context_of(source.inputs[0])).enters;
  std::vector<NodeId> nodes;
  for (const Edge input : source.inputs) nodes.push_back(input.node);
  return nodes;
}

void Scope::convert_with_inputs(NodeId node) {
  std::vector<NodeId> stack = {node};
  while (!stack.empty()) {
    const NodeId id = stack.back();
    Scope& scope = home(id);
    const size_t height = stack.size();
    if (!scope.results_.contains(id)) {
      for (const NodeId input : scope.prerequisites(id)) {
        if (!scope.is_converted(input)) stack.push_back(input);
      }
      count_nodes(1);
      if (stack.size() > height) continue;
      Terms outputs = scope.convert(id);
      scope.results_[id] = std::move(outputs);
    }
    stack.pop_back();
  }
}

Terms Scope::convert(NodeId id) {
  const BodyNode& node = body_[id];
  const bool is_call = program_.has_function(node.op);
  const Conversion* conversion = find_conversion(is_call ? "PartitionedCall" : node.op);
  if (conversion == nullptr) {
    program_.unsupported.add(node.op, node.name());
    return {};
  }
  // In a branch it is the update of a training step, which inference does not take.
  if (node.writer != kNoNode && !is_conditional_) {
    program_.unsupported.add(body_[node.writer].op, body_[node.writer].name(),
                             "it changes a variable, and a model keeps no state between runs");
    return {};
  }
  try {
    region_.builder().set_node_name(node.name());
    if (node.op == "Merge") return {convert_merge(id)};
    if (node.op == "Exit") return {convert_exit(id)};
    Call call(*this, node);
    const Term first = conversion->convert(call);
    return std::move(call).finish(first);
  } catch (const Call::LostInput&) {
    return {};
  } catch (const NodeError&) {
    throw;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) {
      throw NodeError(error.code() == ErrorCode::kInvalidArgument ? ErrorCode::kInvalidModel : error.code(),
                      concat("operator ", quote(node.op), " at node ", quote(node.name()), ": ", error.what()));
    }
    program_.unsupported.add(node.op, node.name(), error.what());
    return {};
  }
}

}  // namespace oarlock::tensorflow
