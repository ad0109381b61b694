// Paddle Inference's calls. See caller.h.
#include "caller.h"

#include <pd_inference_api.h>

static PD_Predictor* predictor;
static PD_Tensor *x, *y;

static PD_Predictor* open_predictor(void) {
  PD_Config* config = PD_ConfigCreate();
  PD_ConfigSetProgFile(config, model_path);
  PD_Predictor* opened = PD_PredictorCreate(config);
  PD_ConfigDestroy(config);
  require(opened != NULL);
  return opened;
}

static void run_same(void) { require(PD_PredictorRun(predictor)); }

static void run_arrays(void) {
  PD_TensorReshape(x, 2, (int32_t[]){1, width});
  PD_TensorCopyFromCpuFloat(x, from);
  run_same();
  PD_TensorCopyToCpuFloat(y, to);
}

static void load(void) { PD_PredictorDestroy(open_predictor()); }

int main(int argc, char** argv) {
  read_arguments(argc, argv);
  predictor = open_predictor();
  x = PD_PredictorGetInputHandle(predictor, "x");
  y = PD_PredictorGetOutputHandle(predictor, "y");
  run_arrays();
  return serve((feature[]){{"same", run_same}, {"arrays", run_arrays}, {"load", load}, {0}});
}
