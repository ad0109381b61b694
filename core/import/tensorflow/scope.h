#pragma once

#include <unordered_map>

#include "core/base/limits.h"
#include "core/graph/region.h"
#include "core/import/tensorflow/program.h"

namespace oarlock::tensorflow {

// Converts the nodes of one context of a body into a region, each when it is first asked for. What depends on
// something unsupported is an omitted term, so it fails the import only if an output needs it.
class Scope {
 public:
  // For a whole body. `is_conditional` says that it runs on only one side of a branch.
  Scope(Program& program, const Body& body, Region& region, bool is_conditional = false);
  // For a context within `outer`'s.
  Scope(Scope& outer, size_t context, Region& region);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  Program& program() const { return program_; }
  const Body& body() const { return body_; }
  Region& region() const { return region_; }
  bool is_conditional() const { return is_conditional_; }

  void set(NodeId node, Term value) { results_[node] = {value}; }
  // As a value of this scope's region.
  Term get(Edge edge);
  // The same for the results of a whole body.
  Terms get_results(const std::vector<Edge>& edges);
  // How many outputs of a converted node have been computed.
  size_t output_count(NodeId node) { return home(node).results_[node].size(); }

 private:
  Scope& home(NodeId node);
  bool is_converted(NodeId node) { return home(node).results_.contains(node); }
  void convert_with_inputs(NodeId node);
  std::vector<NodeId> prerequisites(NodeId node);
  Terms convert(NodeId id);

  // In dataflow.cc.
  std::vector<NodeId> merge_prerequisites(NodeId merge);
  std::vector<Edge> sides_of(NodeId merge) const;
  Terms convert_sides(Region& region, Term condition, const std::vector<NodeId>& merges, size_t first_side);
  Term convert_merge(NodeId merge);
  Term convert_exit(NodeId exit);

  Nesting nesting_;
  Program& program_;
  const Body& body_;
  Region& region_;
  Scope* outer_ = nullptr;
  size_t context_ = 0;
  bool is_conditional_;
  std::unordered_map<NodeId, Terms> results_;  // Empty for a node that is unsupported, or depends on one.
  std::unordered_map<NodeId, Term> exits_;     // The last value of each variable of the loops here, by its Merge.
};

// The value of a condition that is known when the model is loaded.
std::optional<bool> known_condition(Term condition);

// A while loop, in either style. Variables that `is_fixed` marks never change, so they stay constants if they are.
// The two functions take the variables as values of the region given. Returns the last values, or none.
Terms add_while(Region& region, const Terms& initial, const std::vector<bool>& is_fixed,
                FunctionRef<Term(Region&, const Terms&)> condition, FunctionRef<Terms(Region&, const Terms&)> step);

}  // namespace oarlock::tensorflow
