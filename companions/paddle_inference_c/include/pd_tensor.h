// Inputs and outputs. The order of use is: reshape, copy in, run, get the shape, copy out.
#ifndef PADDLE_INFERENCE_PD_TENSOR_H
#define PADDLE_INFERENCE_PD_TENSOR_H

#include "pd_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// A view of one input or output of a predictor. Several may name the same one, and it may outlive the predictor.
typedef struct PD_Tensor PD_Tensor;

PD_API void PD_CALL PD_TensorDestroy(PD_Tensor* tensor);
PD_API const char* PD_CALL PD_TensorGetName(PD_Tensor* tensor);

// The call that gave an input its elements also set its type. PD_DATA_UNK stands for every type that has no name here.
PD_API PD_DataType PD_CALL PD_TensorGetDataType(PD_Tensor* tensor);

PD_API void PD_CALL PD_TensorReshape(PD_Tensor* tensor, size_t rank, int32_t* shape);

// It is {0} for an input that has not been reshaped, and for an output unless the last run succeeded.
PD_API PD_OneDimArrayInt32* PD_CALL PD_TensorGetShape(PD_Tensor* tensor);

// Offsets of sequences, the outermost level first. They are ignored if the model declares none for the input.
PD_API void PD_CALL PD_TensorSetLod(PD_Tensor* tensor, PD_TwoDimArraySize* lod);
PD_API PD_TwoDimArraySize* PD_CALL PD_TensorGetLod(PD_Tensor* tensor);

// They copy as many elements as the shape has.
PD_API void PD_CALL PD_TensorCopyFromCpuFloat(PD_Tensor* tensor, const float* data);
PD_API void PD_CALL PD_TensorCopyFromCpuInt64(PD_Tensor* tensor, const int64_t* data);
PD_API void PD_CALL PD_TensorCopyFromCpuInt32(PD_Tensor* tensor, const int32_t* data);
PD_API void PD_CALL PD_TensorCopyFromCpuUint8(PD_Tensor* tensor, const uint8_t* data);
PD_API void PD_CALL PD_TensorCopyFromCpuInt8(PD_Tensor* tensor, const int8_t* data);

// The type must be the tensor's. Booleans can be read as either kind of byte.
PD_API void PD_CALL PD_TensorCopyToCpuFloat(PD_Tensor* tensor, float* data);
PD_API void PD_CALL PD_TensorCopyToCpuInt64(PD_Tensor* tensor, int64_t* data);
PD_API void PD_CALL PD_TensorCopyToCpuInt32(PD_Tensor* tensor, int32_t* data);
PD_API void PD_CALL PD_TensorCopyToCpuUint8(PD_Tensor* tensor, uint8_t* data);
PD_API void PD_CALL PD_TensorCopyToCpuInt8(PD_Tensor* tensor, int8_t* data);

// Room for the shape's elements, to write an input in place. It moves only when it has to grow. `place` must be
// PD_PLACE_CPU.
PD_API float* PD_CALL PD_TensorMutableDataFloat(PD_Tensor* tensor, PD_PlaceType place);
PD_API int64_t* PD_CALL PD_TensorMutableDataInt64(PD_Tensor* tensor, PD_PlaceType place);
PD_API int32_t* PD_CALL PD_TensorMutableDataInt32(PD_Tensor* tensor, PD_PlaceType place);
PD_API uint8_t* PD_CALL PD_TensorMutableDataUint8(PD_Tensor* tensor, PD_PlaceType place);
PD_API int8_t* PD_CALL PD_TensorMutableDataInt8(PD_Tensor* tensor, PD_PlaceType place);

// The elements in place, with their number. Later runs write to the same address for as long as their results fit.
PD_API float* PD_CALL PD_TensorDataFloat(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
PD_API int64_t* PD_CALL PD_TensorDataInt64(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
PD_API int32_t* PD_CALL PD_TensorDataInt32(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
PD_API uint8_t* PD_CALL PD_TensorDataUint8(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
PD_API int8_t* PD_CALL PD_TensorDataInt8(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);

#ifdef __cplusplus
}
#endif

#endif
