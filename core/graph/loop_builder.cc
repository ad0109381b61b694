#include "core/graph/loop_builder.h"

#include "core/graph/ops/control.h"

namespace oarlock {
namespace {

size_t position_of(Term term, const std::vector<Term>& terms) {
  return static_cast<size_t>(std::ranges::find(terms, term.id(), &Term::id) - terms.begin());
}

}  // namespace

LoopBuilder::LoopBuilder(ShapeTracker& outer)
    : outer_(outer),
      body_(graph_, outer.evaluator()),
      iteration_(add_input({DType::kInt64, Shape{}})),
      condition_(add_input({DType::kBool, Shape{}})) {}

Term LoopBuilder::add_input(const TensorType& type) { return {body_, body_.add_input({}, type)}; }

Term LoopBuilder::capture(Term outer) {
  if (const Tensor constant = outer.constant(); constant.defined()) return iteration_.make(constant);
  sources_.push_back(outer);
  return captured_.emplace_back(add_input(outer.type()));
}

Term LoopBuilder::carry(Term first) {
  TensorType type = first.type();
  if (first.rank() > 0) (*type.shape)[0] = kUnknownDim;
  firsts_.push_back(first);
  return nexts_.emplace_back(carried_.emplace_back(add_input(type)));
}

void LoopBuilder::update(Term carried, Term next) { nexts_.at(position_of(carried, carried_)) = next; }

void LoopBuilder::finish(Term trips, Term first_condition, Term next_condition) {
  // The node wants the carried values before the captured ones, however they were asked for.
  std::vector<ValueId> inputs = {trips.id(), first_condition.id()};
  graph_.inputs.resize(inputs.size());
  const auto connect = [&](const std::vector<Term>& outer, const std::vector<Term>& inner) {
    for (const Term& term : outer) inputs.push_back(term.id());
    for (const Term& term : inner) graph_.inputs.push_back({{}, term.id(), term.type()});
  };
  connect(firsts_, carried_);
  connect(sources_, captured_);

  body_.add_output({}, (next_condition ? next_condition : condition_).id());
  for (const Term& term : nexts_) body_.add_output({}, term.id());
  for (const Term& term : collected_) body_.add_output({}, term.id());
  std::vector<Graph> bodies;
  bodies.push_back(std::move(graph_));
  results_ = outer_.add(op::Loop{.carried = carried_.size(), .joins = true}, std::move(inputs),
                        carried_.size() + collected_.size(), std::move(bodies));
}

Term LoopBuilder::last(Term carried) const { return {outer_, results_.at(position_of(carried, carried_))}; }

Term LoopBuilder::joined(Term collected) const {
  return {outer_, results_.at(carried_.size() + position_of(collected, collected_))};
}

}  // namespace oarlock
