// Running a model.
#ifndef PADDLE_INFERENCE_PD_PREDICTOR_H
#define PADDLE_INFERENCE_PD_PREDICTOR_H

#include "pd_config.h"
#include "pd_tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

// A model with inputs and outputs of its own, for one thread at a time.
typedef struct PD_Predictor PD_Predictor;

// The config stays the caller's, and is marked invalid.
PD_API PD_Predictor* PD_CALL PD_PredictorCreate(PD_Config* config);

// Shares the weights. It may be called while `predictor` runs.
PD_API PD_Predictor* PD_CALL PD_PredictorClone(PD_Predictor* predictor);
PD_API void PD_CALL PD_PredictorDestroy(PD_Predictor* predictor);

PD_API size_t PD_CALL PD_PredictorGetInputNum(PD_Predictor* predictor);
PD_API size_t PD_CALL PD_PredictorGetOutputNum(PD_Predictor* predictor);
PD_API PD_OneDimArrayCstr* PD_CALL PD_PredictorGetInputNames(PD_Predictor* predictor);
PD_API PD_OneDimArrayCstr* PD_CALL PD_PredictorGetOutputNames(PD_Predictor* predictor);

// As the model declares them.
PD_API PD_IOInfos* PD_CALL PD_PredictorGetInputInfos(PD_Predictor* predictor);
PD_API PD_IOInfos* PD_CALL PD_PredictorGetOutputInfos(PD_Predictor* predictor);

// Inner tensors have no handles.
PD_API PD_Tensor* PD_CALL PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name);
PD_API PD_Tensor* PD_CALL PD_PredictorGetOutputHandle(PD_Predictor* predictor, const char* name);

PD_API PD_Bool PD_CALL PD_PredictorRun(PD_Predictor* predictor);

// Does nothing: no inner tensor outlives a run.
PD_API void PD_CALL PD_PredictorClearIntermediateTensor(PD_Predictor* predictor);

// Frees the scratch memory, and keeps the inputs and outputs. It returns 0, not a number of bytes.
PD_API uint64_t PD_CALL PD_PredictorTryShrinkMemory(PD_Predictor* predictor);

// Static text of three lines. The first is the version of Paddle whose API this is, and the second names Oarlock's.
PD_API const char* PD_CALL PD_GetVersion(void);

// Not in Paddle. Why this thread's last failed call failed, or "". The text lasts until another one fails.
PD_API const char* PD_CALL PD_GetLastError(void);

#ifdef __cplusplus
}
#endif

#endif
