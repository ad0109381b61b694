#include "core/import/onnx/subgraphs.h"

#include "core/graph/ops/control.h"
#include "core/graph/ops/rules.h"
#include "core/import/onnx/source_node.h"

namespace oarlock::onnx {
namespace {

// Constants are shared with the body instead of being passed, so that it can fold and pack them.
bool is_passed(const Term& term) { return term && !term.constant().defined(); }

class Body {
 public:
  explicit Body(const ShapeTracker& outer) : builder_(graph_, outer.evaluator()) {}

  ShapeTracker& builder() { return builder_; }
  Term input(const TensorType& type) {
    return {builder_, builder_.add_input(concat("input ", graph_.inputs.size()), type)};
  }

  std::vector<Term> capture(std::span<const Term> outer) {
    std::vector<Term> inner;
    for (const Term& term : outer) {
      inner.push_back(is_passed(term) ? input(term.type())
                      : term          ? Term(builder_, builder_.constant(term.constant()))
                                      : Term());
    }
    return inner;
  }

  Graph finish(std::span<const Term> outputs) {
    for (const Term& term : outputs) {
      require(static_cast<bool>(term), "an output of its body is missing");
      builder_.add_output(concat("output ", graph_.outputs.size()), term.id());
    }
    return std::move(graph_);
  }

 private:
  Graph graph_;
  ShapeTracker builder_;
};

std::vector<Term> add_node(ShapeTracker& outer, Op op, std::vector<ValueId> inputs, std::span<const Term> captured,
                           size_t outputs, std::vector<Graph> subgraphs) {
  for (const Term& term : captured) {
    if (is_passed(term)) inputs.push_back(term.id());
  }
  std::vector<Term> results;
  for (const ValueId id : outer.add(std::move(op), std::move(inputs), outputs, std::move(subgraphs))) {
    results.emplace_back(outer, id);
  }
  return results;
}

}  // namespace

std::vector<Term> add_loop(ShapeTracker& outer, Term trips, Term condition, std::span<const Term> carried,
                           std::span<const Term> captured, FunctionRef<std::vector<Term>(const Iteration&)> body) {
  std::vector<ValueId> inputs{trips.id(), condition.id()};
  std::vector<TensorType> types;
  for (const Term& term : carried) {
    inputs.push_back(term.id());
    types.push_back(term.type());
  }
  // Each round makes some type less specific, so this ends.
  for (;;) {
    Body graph(outer);
    Iteration iteration{graph.input({DType::kInt64, Shape()}), graph.input({DType::kBool, Shape()})};
    for (const TensorType& type : types) iteration.carried.push_back(graph.input(type));
    iteration.captured = graph.capture(captured);
    const std::vector<Term> outputs = body(iteration);
    require(outputs.size() > carried.size(), "its body gives too few outputs");
    bool is_stable = true;
    for (size_t i = 0; i < types.size(); ++i) {
      const TensorType widened = op::either(types[i], outputs[1 + i].type());
      is_stable &= widened == types[i];
      types[i] = widened;
    }
    if (!is_stable) continue;
    std::vector<Graph> subgraphs;
    subgraphs.push_back(graph.finish(outputs));
    return add_node(outer, op::Loop{carried.size()}, std::move(inputs), captured, outputs.size() - 1,
                    std::move(subgraphs));
  }
}

std::vector<Term> add_branches(Term condition, std::span<const Term> captured, Branch branch) {
  std::vector<Graph> subgraphs;
  for (const bool is_then : {true, false}) {
    Body graph(condition.builder());
    subgraphs.push_back(graph.finish(branch(is_then, graph.builder(), graph.capture(captured))));
  }
  const size_t outputs = subgraphs[0].outputs.size();
  return add_node(condition.builder(), op::If{}, {condition.id()}, captured, outputs, std::move(subgraphs));
}

}  // namespace oarlock::onnx
