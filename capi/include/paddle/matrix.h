// Legacy calls: matrices. Their elements are in host memory whatever `useGpu` says.
#ifndef PADDLE_CAPI_MATRIX_H
#define PADDLE_CAPI_MATRIX_H

#include "error.h"

#ifdef __cplusplus
extern "C" {
#endif

// A counted reference to a matrix. Destroy every handle that you create, in any order.
typedef void* paddle_matrix;

// Makes a dense row-major matrix of zeros. The create calls return NULL on failure.
PD_API paddle_matrix PD_CALL paddle_matrix_create(uint64_t height, uint64_t width, bool useGpu);

// Makes a sparse matrix with no entries. `nnz` is only a hint. The entries of a binary matrix are all 1.
PD_API paddle_matrix PD_CALL paddle_matrix_create_sparse(uint64_t height, uint64_t width, uint64_t nnz, bool isBinary,
                                                         bool useGpu);

// Makes an empty handle, to receive a result.
PD_API paddle_matrix PD_CALL paddle_matrix_create_none(void);

PD_API paddle_error PD_CALL paddle_matrix_destroy(paddle_matrix mat);

// Copies one row in.
PD_API paddle_error PD_CALL paddle_matrix_set_row(paddle_matrix mat, uint64_t rowID, paddle_real* rowArray);

// Gives a writable pointer into the matrix. The later rows follow with no gaps.
PD_API paddle_error PD_CALL paddle_matrix_get_row(paddle_matrix mat, uint64_t rowID, paddle_real** rawRowBuffer);

// Copy height * width values in or out.
PD_API paddle_error PD_CALL paddle_matrix_set_value(paddle_matrix mat, paddle_real* value);
PD_API paddle_error PD_CALL paddle_matrix_get_value(paddle_matrix mat, paddle_real* result);

// Either output pointer may be NULL.
PD_API paddle_error PD_CALL paddle_matrix_get_shape(paddle_matrix mat, uint64_t* height, uint64_t* width);

// Replaces the entries of a sparse matrix with CSR data: height + 1 offsets, then a column and a value for each
// entry. A binary matrix takes no values.
PD_API paddle_error PD_CALL paddle_matrix_sparse_copy_from(paddle_matrix mat, int* rowArray, uint64_t rowSize,
                                                           int* colArray, uint64_t colSize, float* valueArray,
                                                           uint64_t valueSize);

#ifdef __cplusplus
}
#endif

#endif
