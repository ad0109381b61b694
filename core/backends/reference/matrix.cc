#include "core/backends/reference/matrix.h"

// Threads that we do not own may have small stacks.
#define EIGEN_STACK_ALLOCATION_LIMIT 16384
#include <Eigen/Core>

#include "core/backends/reference/pace.h"

namespace oarlock::reference {

void multiply_transposed(int64_t m, int64_t n, int64_t k, const double* a, const double* b, double* c,
                         int64_t c_stride) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto index = [](int64_t value) { return static_cast<Eigen::Index>(value); };
  const Eigen::Map<const Matrix> left(a, index(m), index(k));
  const Eigen::Map<const Matrix> right(b, index(n), index(k));
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> result(c, index(m), index(n), Eigen::OuterStride<>(index(c_stride)));
  // In blocks, between which the call can be stopped.
  constexpr Eigen::Index kBlock = 256;
  for (Eigen::Index row = 0; row < left.rows(); row += kBlock) {
    for (Eigen::Index column = 0; column < right.rows(); column += kBlock) {
      const Eigen::Index rows = std::min(kBlock, left.rows() - row);
      const Eigen::Index columns = std::min(kBlock, right.rows() - column);
      pace(rows * columns * k);
      result.block(row, column, rows, columns).noalias() =
          left.middleRows(row, rows) * right.middleRows(column, columns).transpose();
    }
  }
}

}  // namespace oarlock::reference
