// Random layers of the kinds that cuBLASLt and cuDNN can do. Each gives a graph its inputs and outputs.
#pragma once

#include "tests/support/test_graph.h"

namespace oarlock::test {

// With one to three spatial axes; some are pointwise.
void add_any_convolution(TestGraph& g, int rank, bool transposed);
void add_any_product(TestGraph& g);
// With PyTorch's kinds of cell.
void add_usual_recurrent(TestGraph& g, int64_t steps, int64_t batch, int64_t units);

}  // namespace oarlock::test
