// Legacy calls: integer vectors. Their elements are in host memory whatever `useGPU` says.
#ifndef PADDLE_CAPI_VECTOR_H
#define PADDLE_CAPI_VECTOR_H

#include "error.h"

#ifdef __cplusplus
extern "C" {
#endif

// A counted reference to a vector. Destroy every handle that you create, in any order.
typedef void* paddle_ivector;

// Makes an empty handle, to receive a result. The create calls return NULL on failure.
PD_API paddle_ivector PD_CALL paddle_ivector_create_none(void);

// If `copy` is false the vector borrows `array`, so a forward sees later writes to it.
PD_API paddle_ivector PD_CALL paddle_ivector_create(int* array, uint64_t size, bool copy, bool useGPU);

PD_API paddle_error PD_CALL paddle_ivector_destroy(paddle_ivector ivec);

// Gives a writable pointer to the elements.
PD_API paddle_error PD_CALL paddle_ivector_get(paddle_ivector ivec, int** buffer);

// The elements may move. A borrowed vector gets storage of its own.
PD_API paddle_error PD_CALL paddle_ivector_resize(paddle_ivector ivec, uint64_t size);

PD_API paddle_error PD_CALL paddle_ivector_get_size(paddle_ivector ivec, uint64_t* size);

#ifdef __cplusplus
}
#endif

#endif
