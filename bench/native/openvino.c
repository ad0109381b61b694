#include <openvino/c/openvino.h>

#include "caller.h"

static ov_infer_request_t* request;

static ov_shape_t shape_of(const buffer* lent) { return (ov_shape_t){(int64_t)lent->rank, lent->shape}; }

static int lend(const buffer* lent) {
  ov_tensor_t* tensor = NULL;
  return ov_tensor_create_from_host_ptr(F32, shape_of(lent), lent->data, &tensor) ||
         ov_infer_request_set_tensor(request, lent->name, tensor);
}

int caller_open(const char* path, const buffer* input, const buffer* output) {
  ov_core_t* core = NULL;
  ov_model_t* model = NULL;
  ov_compiled_model_t* compiled = NULL;
  ov_partial_shape_t shape;
  return ov_core_create(&core) || ov_core_read_model(core, path, NULL, &model) ||
         ov_shape_to_partial_shape(shape_of(input), &shape) || ov_model_reshape_single_input(model, shape) ||
         ov_core_compile_model(core, model, "CPU", 6, &compiled, "INFERENCE_PRECISION_HINT", "f32", "PERFORMANCE_HINT",
                               "LATENCY", "INFERENCE_NUM_THREADS", "1") ||
         ov_compiled_model_create_infer_request(compiled, &request) || lend(input) || lend(output);
}

int caller_repeat(int count) {
  while (count-- > 0) {
    if (ov_infer_request_infer(request)) return 1;
  }
  return 0;
}
