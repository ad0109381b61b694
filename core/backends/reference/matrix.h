// The one matrix product. It is alone in its file because Eigen takes long to compile.
#pragma once

#include <cstdint>

namespace oarlock::reference {

// c[m, n] = a[m, k] x the transpose of b[n, k]. All are row-major, and c's rows are `c_stride` apart.
void multiply_transposed(int64_t m, int64_t n, int64_t k, const double* a, const double* b, double* c,
                         int64_t c_stride);

}  // namespace oarlock::reference
