// As Paddle Inference's clients do: every run reshapes, copies in, asks for the shape, and copies out.
#include <pd_inference_api.h>

#include "caller.h"

enum { kMaxRank = 8 };

static PD_Predictor* predictor;
static PD_Tensor* x;
static PD_Tensor* y;
static buffer from, to;
static int32_t shape[kMaxRank];

int caller_open(const char* path, const buffer* input, const buffer* output) {
  PD_Config* config = PD_ConfigCreate();
  PD_ConfigSetProgFile(config, path);
  predictor = PD_PredictorCreate(config);
  PD_ConfigDestroy(config);
  from = *input;
  to = *output;
  x = PD_PredictorGetInputHandle(predictor, from.name);
  y = PD_PredictorGetOutputHandle(predictor, to.name);
  if (x == NULL || y == NULL || from.rank > kMaxRank) return 1;
  for (size_t i = 0; i < from.rank; ++i) shape[i] = (int32_t)from.shape[i];
  return 0;
}

int caller_repeat(int count) {
  while (count-- > 0) {
    PD_TensorReshape(x, from.rank, shape);
    PD_TensorCopyFromCpuFloat(x, from.data);
    if (!PD_PredictorRun(predictor)) return 1;
    PD_OneDimArrayInt32Destroy(PD_TensorGetShape(y));
    PD_TensorCopyToCpuFloat(y, to.data);
  }
  return 0;
}
