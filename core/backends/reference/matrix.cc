#include "core/backends/reference/matrix.h"

// Threads that we do not own may have small stacks.
#define EIGEN_STACK_ALLOCATION_LIMIT 16384
#include <Eigen/Core>

namespace oarlock::reference {

void multiply_transposed(int64_t m, int64_t n, int64_t k, const double* a, const double* b, double* c,
                         int64_t c_stride) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto index = [](int64_t value) { return static_cast<Eigen::Index>(value); };
  const Eigen::Map<const Matrix> left(a, index(m), index(k));
  const Eigen::Map<const Matrix> right(b, index(n), index(k));
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> result(c, index(m), index(n), Eigen::OuterStride<>(index(c_stride)));
  result.noalias() = left * right.transpose();
}

}  // namespace oarlock::reference
