// Operators that several formats have, composed from the IR's.
#pragma once

#include "core/graph/term.h"

namespace oarlock {

// x above zero, and alpha * (exp(x / divisor) - 1) below it.
Term exponential_unit(Term input, double alpha, double divisor = 1);

// Like numpy's tile. `repeats` has an integer for each axis.
Term tile(Term x, Term repeats);

// Like numpy's einsum.
Term einsum(std::string_view formula, std::span<const Term> inputs);

// Local response normalisation of x [N, H, W, C]: x / (bias + alpha * s)^beta, where s sums the squares of the
// channels that lie within `radius`, and with `even` the next one too.
Term local_response(Term x, int64_t radius, float bias, float alpha, float beta, bool even = false);

}  // namespace oarlock
