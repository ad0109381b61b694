// A client of Paddle Inference's C API. It exits with the number of the check that failed.
#include <pd_inference_api.h>

#include "case.h"

#ifdef _WIN32
#define PATH "\xe9.onnx"  // In code page 1252, which Wine has for the C locale.
#else
#define PATH "\xc3\xa9.onnx"
#endif

int main(void) {
  PD_Config* config = PD_ConfigCreate();
  PD_ConfigSetModelBuffer(config, (const char*)model_bytes, sizeof model_bytes / 2, NULL, 0);
  if (PD_PredictorCreate(config) != NULL) return 1;

  PD_ConfigSetProgFile(config, PATH);
  PD_ConfigSetCpuMathLibraryNumThreads(config, 2);
  PD_Predictor* predictor = PD_PredictorCreate(config);
  PD_ConfigDestroy(config);
  if (predictor == NULL) return 2;

  PD_Tensor* x = PD_PredictorGetInputHandle(predictor, "x");
  PD_Tensor* y = PD_PredictorGetOutputHandle(predictor, "y");
  int32_t shape[4], size;
  for (int i = 0; i < 4; ++i) shape[i] = (int32_t)kInputShape[i];
  PD_TensorReshape(x, 4, shape);
  PD_TensorCopyFromCpuFloat(x, input);
  if (!PD_PredictorRun(predictor)) return 3;
  PD_PredictorDestroy(predictor);

  PD_PlaceType place;
  const float* values = PD_TensorDataFloat(y, &place, &size);
  return is_expected(values, (uint64_t)size) ? 0 : 4;
}
