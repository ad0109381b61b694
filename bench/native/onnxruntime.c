#include <onnxruntime_c_api.h>

#include "caller.h"

static const OrtApi* ort;
static OrtSession* session;
static OrtIoBinding* binding;

static OrtStatus* wrap(const OrtMemoryInfo* memory, const buffer* lent, OrtValue** value) {
  return ort->CreateTensorWithDataAsOrtValue(memory, lent->data, lent->bytes, lent->shape, lent->rank,
                                             ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, value);
}

int caller_open(const char* path, const buffer* input, const buffer* output) {
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* environment = NULL;
  OrtSessionOptions* options = NULL;
  OrtMemoryInfo* memory = NULL;
  OrtValue* x = NULL;
  OrtValue* y = NULL;
  return ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment) || ort->CreateSessionOptions(&options) ||
         ort->SetIntraOpNumThreads(options, 1) || ort->CreateSession(environment, path, options, &session) ||
         ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory) || wrap(memory, input, &x) ||
         wrap(memory, output, &y) || ort->CreateIoBinding(session, &binding) ||
         ort->BindInput(binding, input->name, x) || ort->BindOutput(binding, output->name, y);
}

int caller_repeat(int count) {
  while (count-- > 0) {
    if (ort->RunWithBinding(session, NULL, binding)) return 1;
  }
  return 0;
}
