#include "core/graph/region.h"

#include <utility>

#include "core/graph/ops/control.h"
#include "core/graph/ops/rules.h"

namespace oarlock {

Term Region::adopt(Term term) {
  if (!term || &term.builder() == &builder_) return term;
  if (outer_ == nullptr) fail(ErrorCode::kInternal, "a value is used outside the body that computes it");
  const Term outer = outer_->adopt(term);
  Term& inner = adopted_[outer.id()];
  if (!inner) {
    const bool is_constant = outer.constant().defined();
    inner = is_constant ? constant(outer.constant()) : add_input(outer.type());
    if (!is_constant) captured_.push_back(outer);
  }
  return inner;
}

Term Region::outer_value(Term term) const {
  if (term.constant().defined()) return outer_->constant(term.constant());
  for (const auto& [outer, inner] : adopted_) {
    if (inner.id() == term.id()) return {outer_->builder_, outer};
  }
  return {};
}

bool Region::add_outputs(const Terms& terms) {
  for (const Term& term : terms) {
    if (!term) return false;
    builder_.add_output({}, adopt(term).id());
  }
  return true;
}

Terms Region::add_node(Op op, const Terms& inputs, size_t outputs, std::vector<Graph> bodies) {
  std::vector<ValueId> ids;
  for (const Term& input : inputs) ids.push_back(adopt(input).id());
  Terms results;
  for (const ValueId id : builder_.add(std::move(op), std::move(ids), outputs, std::move(bodies))) {
    results.emplace_back(builder_, id);
  }
  return results;
}

Terms Region::branch(Term condition, FunctionRef<Terms(Region&, bool)> build) {
  Region if_true(builder_.evaluator(), this);
  Region if_false(builder_.evaluator(), this);
  const bool has_true = if_true.add_outputs(build(if_true, true));
  for (const Term& captured : if_true.captured_) if_false.adopt(captured);
  if (!if_false.add_outputs(build(if_false, false)) || !has_true || if_true.graph_.outputs.empty()) return {};
  for (const Term& captured : if_false.captured_) if_true.adopt(captured);

  Terms inputs = if_true.captured_;
  inputs.insert(inputs.begin(), condition);
  const size_t outputs = if_true.graph_.outputs.size();
  std::vector<Graph> bodies;
  for (Region* body : {&if_true, &if_false}) bodies.push_back(std::move(body->graph_));
  return add_node(op::If{}, inputs, outputs, std::move(bodies));
}

Terms Region::loop(Term trips, Term condition, const Terms& initial,
                   FunctionRef<Terms(Region&, Term, const Terms&)> build) {
  std::vector<TensorType> types;
  for (const Term& term : initial) types.push_back(term.type());
  while (true) {
    Region body(builder_.evaluator(), this);
    const Term iteration = body.add_input({DType::kInt64, Shape()});
    body.add_input({DType::kBool, Shape()});
    Terms carried;
    for (const TensorType& type : types) carried.push_back(body.add_input(type));
    const Terms results = build(body, iteration, carried);
    if (results.size() <= types.size() || !body.add_outputs(results)) return {};

    const std::vector<TensorType> assumed = types;
    for (size_t i = 0; i < types.size(); ++i) types[i] = op::either(types[i], results[1 + i].type());
    if (types != assumed) continue;

    Terms inputs = {trips, condition};
    inputs.insert(inputs.end(), initial.begin(), initial.end());
    inputs.insert(inputs.end(), body.captured_.begin(), body.captured_.end());
    std::vector<Graph> bodies;
    bodies.push_back(std::move(body.graph_));
    return add_node(op::Loop{initial.size()}, inputs, results.size() - 1, std::move(bodies));
  }
}

}  // namespace oarlock
