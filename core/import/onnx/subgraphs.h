// Builds the bodies of branches and loops, which read outer values only through their own inputs.
#pragma once

#include <span>
#include <vector>

#include "core/base/function_ref.h"
#include "core/graph/term.h"

namespace oarlock::onnx {

// The values that a body sees, as terms of its own graph.
struct Iteration {
  Term index;
  Term condition;
  std::vector<Term> carried;
  std::vector<Term> captured;
};

// Adds an op::Loop and returns its outputs. `body` returns what that operator's body gives; it is called again
// whenever a carried value turns out to change its shape.
std::vector<Term> add_loop(ShapeTracker& outer, Term trips, Term condition, std::span<const Term> carried,
                           std::span<const Term> captured, FunctionRef<std::vector<Term>(const Iteration&)> body);

// Adds an op::If and returns its outputs.
using Branch = FunctionRef<std::vector<Term>(bool is_then, ShapeTracker& builder, std::span<const Term> captured)>;
std::vector<Term> add_branches(Term condition, std::span<const Term> captured, Branch branch);

}  // namespace oarlock::onnx
