#include "paddle/matrix.h"

#include <algorithm>

#include "capi/legacy/handles.h"

using namespace oarlock;
using namespace oarlock::capi;
using namespace oarlock::capi::legacy;

namespace {

std::shared_ptr<Matrix> make_matrix(uint64_t height, uint64_t width) {
  return std::make_shared<Matrix>(Matrix{read_extent(height, "height"), read_extent(width, "width")});
}

const Matrix& dense(paddle_matrix handle) {
  const Matrix& matrix = *filled<MatrixHandle>(handle, "mat");
  if (matrix.sparse) fail(ErrorCode::kUnsupported, "this call needs a dense matrix");
  return matrix;
}

std::span<float> row(const Matrix& matrix, uint64_t index) {
  if (index >= static_cast<uint64_t>(matrix.height)) {
    fail(ErrorCode::kInvalidArgument, "a matrix of ", matrix.height, " rows has no row ", index);
  }
  const auto width = static_cast<size_t>(matrix.width);
  return matrix.dense.values<float>().subspan(static_cast<size_t>(index) * width, width);
}

void check_sparse(const Matrix& matrix, std::span<const int> offsets, std::span<const int> columns, size_t values) {
  if (offsets.size() != static_cast<uint64_t>(matrix.height) + 1) {
    fail(ErrorCode::kInvalidArgument, matrix.height, " rows need one offset more than that, not ", offsets.size());
  }
  if (offsets.front() != 0 || !std::ranges::is_sorted(offsets) ||
      static_cast<size_t>(offsets.back()) != columns.size()) {
    fail(ErrorCode::kInvalidArgument, "the row offsets must rise from 0 to the number of entries, ", columns.size());
  }
  for (const int column : columns) {
    if (column < 0 || column >= matrix.width) {
      fail(ErrorCode::kInvalidArgument, "a matrix of width ", matrix.width, " has no column ", column);
    }
  }
  const size_t expected = matrix.sparse->is_binary ? 0 : columns.size();
  if (values != expected) fail(ErrorCode::kInvalidArgument, "the matrix needs ", expected, " values, not ", values);
}

}  // namespace

paddle_matrix paddle_matrix_create(uint64_t height, uint64_t width, bool /*useGpu*/) {
  return create_handle([&] {
    const std::shared_ptr<Matrix> matrix = make_matrix(height, width);
    matrix->dense = Tensor::zeros(DType::kFloat32, {matrix->height, matrix->width});
    return MatrixHandle::make(matrix);
  });
}

paddle_matrix paddle_matrix_create_sparse(uint64_t height, uint64_t width, uint64_t /*nnz*/, bool isBinary,
                                          bool /*useGpu*/) {
  return create_handle([&] {
    const std::shared_ptr<Matrix> matrix = make_matrix(height, width);
    matrix->sparse = SparseRows{.is_binary = isBinary};
    return MatrixHandle::make(matrix);
  });
}

paddle_matrix paddle_matrix_create_none(void) {
  return create_handle([] { return MatrixHandle::make(); });
}

paddle_error paddle_matrix_destroy(paddle_matrix mat) {
  return guard_legacy([&] { MatrixHandle::destroy(mat, "mat"); });
}

paddle_error paddle_matrix_set_row(paddle_matrix mat, uint64_t rowID, paddle_real* rowArray) {
  return guard_legacy([&] {
    not_null(rowArray, "rowArray");
    const std::span<float> target = row(dense(mat), rowID);
    std::memmove(target.data(), rowArray, target.size_bytes());
  });
}

paddle_error paddle_matrix_get_row(paddle_matrix mat, uint64_t rowID, paddle_real** rawRowBuffer) {
  return guard_legacy([&] {
    not_null(rawRowBuffer, "rawRowBuffer");
    *rawRowBuffer = row(dense(mat), rowID).data();
  });
}

paddle_error paddle_matrix_set_value(paddle_matrix mat, paddle_real* value) {
  return guard_legacy([&] {
    const Tensor& target = dense(mat).dense;
    std::memmove(target.raw(), not_null(value, "value"), target.bytes());
  });
}

paddle_error paddle_matrix_get_value(paddle_matrix mat, paddle_real* result) {
  return guard_legacy([&] {
    const Tensor& source = dense(mat).dense;
    std::memmove(not_null(result, "result"), source.raw(), source.bytes());
  });
}

paddle_error paddle_matrix_get_shape(paddle_matrix mat, uint64_t* height, uint64_t* width) {
  return guard_legacy([&] {
    const Matrix& matrix = *filled<MatrixHandle>(mat, "mat");
    if (height != nullptr) *height = static_cast<uint64_t>(matrix.height);
    if (width != nullptr) *width = static_cast<uint64_t>(matrix.width);
  });
}

paddle_error paddle_matrix_sparse_copy_from(paddle_matrix mat, int* rowArray, uint64_t rowSize, int* colArray,
                                            uint64_t colSize, float* valueArray, uint64_t valueSize) {
  return guard_legacy([&] {
    Matrix& matrix = *filled<MatrixHandle>(mat, "mat");
    const std::span<int> offsets = array(not_null(rowArray, "rowArray"), rowSize, "rowArray");
    const std::span<int> columns = array(not_null(colArray, "colArray"), colSize, "colArray");
    const std::span<float> values = array(valueArray, valueSize, "valueArray");
    if (!matrix.sparse) fail(ErrorCode::kUnsupported, "this call needs a sparse matrix");
    check_sparse(matrix, offsets, columns, values.size());
    matrix.sparse = SparseRows{matrix.sparse->is_binary,
                               {offsets.begin(), offsets.end()},
                               {columns.begin(), columns.end()},
                               {values.begin(), values.end()}};
  });
}
