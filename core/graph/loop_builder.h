#pragma once

#include <vector>

#include "core/graph/term.h"

namespace oarlock {

// Builds an op::Loop and its body. The first axis of what it carries or collects may change between iterations.
class LoopBuilder {
 public:
  explicit LoopBuilder(ShapeTracker& outer);

  // These give values of the body.
  Term iteration() const { return iteration_; }
  Term capture(Term outer);
  // It stays as it is unless update() is called.
  Term carry(Term first);

  void update(Term carried, Term next);
  void collect(Term value) { collected_.push_back(value); }
  // Adds the node. `first_condition` is a value of the outer graph, and `next_condition` one of the body.
  void finish(Term trips, Term first_condition = {}, Term next_condition = {});

  // After finish(), these give values of the outer graph.
  Term last(Term carried) const;
  Term joined(Term collected) const;

 private:
  Term add_input(const TensorType& type);

  ShapeTracker& outer_;
  Graph graph_;
  ShapeTracker body_;
  Term iteration_;
  Term condition_;
  std::vector<Term> firsts_, carried_, nexts_;
  std::vector<Term> sources_, captured_;
  std::vector<Term> collected_;
  std::vector<ValueId> results_;
};

}  // namespace oarlock
