// Freeing what other calls return, with everything that it points to.
#ifndef PADDLE_INFERENCE_PD_UTILS_H
#define PADDLE_INFERENCE_PD_UTILS_H

#include "pd_types.h"

#ifdef __cplusplus
extern "C" {
#endif

PD_API void PD_CALL PD_OneDimArrayInt32Destroy(PD_OneDimArrayInt32* array);
PD_API void PD_CALL PD_OneDimArrayInt64Destroy(PD_OneDimArrayInt64* array);
PD_API void PD_CALL PD_OneDimArrayCstrDestroy(PD_OneDimArrayCstr* array);
PD_API void PD_CALL PD_OneDimArraySizeDestroy(PD_OneDimArraySize* array);
PD_API void PD_CALL PD_TwoDimArraySizeDestroy(PD_TwoDimArraySize* array);
PD_API void PD_CALL PD_CstrDestroy(PD_Cstr* text);
PD_API void PD_CALL PD_IOInfoDestroy(PD_IOInfo* info);
PD_API void PD_CALL PD_IOInfosDestroy(PD_IOInfos* infos);

#ifdef __cplusplus
}
#endif

#endif
