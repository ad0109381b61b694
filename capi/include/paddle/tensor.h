// Tensors: contiguous row-major arrays, and lists of them.
#ifndef PADDLE_CAPI_TENSOR_H
#define PADDLE_CAPI_TENSOR_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t paddle_dtype;
enum paddle_dtype_values {
  PADDLE_DTYPE_FLOAT32 = 0,
  PADDLE_DTYPE_FLOAT64 = 1,
  PADDLE_DTYPE_FLOAT16 = 2,
  PADDLE_DTYPE_BFLOAT16 = 3,
  PADDLE_DTYPE_INT8 = 4,
  PADDLE_DTYPE_INT16 = 5,
  PADDLE_DTYPE_INT32 = 6,
  PADDLE_DTYPE_INT64 = 7,
  PADDLE_DTYPE_UINT8 = 8,
  PADDLE_DTYPE_UINT16 = 9,
  PADDLE_DTYPE_UINT32 = 10,
  PADDLE_DTYPE_UINT64 = 11,
  PADDLE_DTYPE_BOOL = 12  // One byte, 0 or 1.
};

// Where a tensor's elements are.
typedef int32_t paddle_memory;
enum paddle_memory_values {
  PADDLE_MEMORY_HOST = 0,
  PADDLE_MEMORY_CUDA = 1  // On the device of the model that the tensor is used with.
};

// Its type and shape never change. The elements are reference-counted unless they are borrowed.
typedef struct paddle_tensor paddle_tensor;

// The bytes in one element, and the type's name as numpy spells it. 0 and NULL for an unknown type.
PD_API uint32_t PD_CALL paddle_dtype_size(paddle_dtype dtype);
PD_API const char* PD_CALL paddle_dtype_name(paddle_dtype dtype);

// Makes a tensor of zeros in host memory. `shape` has `rank` axes; a scalar has none.
PD_API paddle_status* PD_CALL paddle_tensor_create(paddle_dtype dtype, const int64_t* shape, uint32_t rank,
                                                   paddle_tensor** tensor);

// The same in pinned host memory, which a CUDA model copies to and from several times faster. `device` is "cuda" or
// "cuda:N"; the tensor serves any of them.
PD_API paddle_status* PD_CALL paddle_tensor_create_pinned(const char* device, paddle_dtype dtype, const int64_t* shape,
                                                          uint32_t rank, paddle_tensor** tensor);

// Makes a tensor that borrows the caller's elements, with no copy. `data` is aligned to the type, holds exactly
// `byte_count` bytes, and stays valid for as long as the tensor, or a list that holds it, is used.
PD_API paddle_status* PD_CALL paddle_tensor_wrap(paddle_dtype dtype, const int64_t* shape, uint32_t rank, void* data,
                                                 uint64_t byte_count, paddle_memory memory, paddle_tensor** tensor);

// Makes a list (an ONNX sequence) that shares the elements of `items`. They all have `dtype`; shapes may differ.
PD_API paddle_status* PD_CALL paddle_tensor_create_list(paddle_dtype dtype, const paddle_tensor* const* items,
                                                        uint32_t count, paddle_tensor** list);

PD_API void PD_CALL paddle_tensor_destroy(paddle_tensor* tensor);

// A list has a type, but no axes and no elements of its own.
PD_API paddle_dtype PD_CALL paddle_tensor_dtype(const paddle_tensor* tensor);
PD_API uint32_t PD_CALL paddle_tensor_rank(const paddle_tensor* tensor);
PD_API const int64_t* PD_CALL paddle_tensor_shape(const paddle_tensor* tensor);
PD_API uint64_t PD_CALL paddle_tensor_element_count(const paddle_tensor* tensor);
PD_API paddle_memory PD_CALL paddle_tensor_memory(const paddle_tensor* tensor);

// The elements, to read or write.
PD_API void* PD_CALL paddle_tensor_data(const paddle_tensor* tensor);

// 1 for a list, and otherwise 0.
PD_API int32_t PD_CALL paddle_tensor_is_list(const paddle_tensor* tensor);
PD_API uint32_t PD_CALL paddle_tensor_list_size(const paddle_tensor* list);

// Makes a new handle that shares the elements of one item.
PD_API paddle_status* PD_CALL paddle_tensor_list_item(const paddle_tensor* list, uint32_t index, paddle_tensor** item);

#ifdef __cplusplus
}
#endif

#endif
