// The reference back end: every operator, for every element type, in plain loops. It is the oracle for the
// other back ends, folds constants, and runs the operators that have no tuned kernel.
#pragma once

#include <span>
#include <vector>

#include "core/graph/graph.h"

namespace oarlock::reference {

// The Evaluator for every operator but If and Loop. It runs the node's shape rule on `inputs` first. The results
// are new tensors, except that a view or a list operator may share its inputs' elements. A scatter or a list
// operator changes its first input in place if `inputs` holds the only reference to it.
std::vector<Tensor> evaluate(const Node& node, std::span<const Tensor> inputs);

}  // namespace oarlock::reference
