// Builds branches and loops whose bodies use outer values freely, although the IR's subgraphs are closed.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "core/base/function_ref.h"
#include "core/graph/term.h"

namespace oarlock {

using Terms = std::vector<Term>;

// A graph that is being built: a model's own, or a body within it.
class Region {
 public:
  explicit Region(Evaluator evaluate, Region* outer = nullptr) : builder_(graph_, evaluate), outer_(outer) {}

  ShapeTracker& builder() { return builder_; }
  Graph& graph() { return graph_; }
  Term constant(Tensor tensor) { return {builder_, builder_.constant(std::move(tensor))}; }
  Term add_input(const TensorType& type) { return {builder_, builder_.add_input({}, type)}; }
  // `term`, which belongs to this region or to one around it, as a value of this region. An omitted one stays so.
  Term adopt(Term term);
  // The reverse: a constant or an adopted value, as one of the region around this. Any other gives an omitted term.
  Term outer_value(Term term) const;

  // If a body gives an omitted term, these two add nothing and return no terms.

  // `build` gives the results of the side where the condition is `side`.
  Terms branch(Term condition, FunctionRef<Terms(Region& body, bool side)> build);
  // As op::Loop; either of `trips` and `condition` may be omitted. `build` gives the next condition, the next carried
  // values, then the per-iteration values. It is called again for as long as the carried types keep widening.
  Terms loop(Term trips, Term condition, const Terms& initial,
             FunctionRef<Terms(Region& body, Term iteration, const Terms& carried)> build);

 private:
  bool add_outputs(const Terms& terms);
  Terms add_node(Op op, const Terms& inputs, size_t outputs, std::vector<Graph> bodies);

  Graph graph_;
  ShapeTracker builder_;
  Region* outer_;
  Terms captured_;                             // Values of the outer region, which are the graph's last inputs.
  std::unordered_map<ValueId, Term> adopted_;  // By their ids in the outer region.
};

}  // namespace oarlock
