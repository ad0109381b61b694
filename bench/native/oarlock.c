#include <paddle/capi.h>

#include "caller.h"

static paddle_session* session;
static paddle_tensor* x;
static paddle_tensor* y;

static paddle_status* wrap(const buffer* lent, paddle_tensor** tensor) {
  return paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, lent->shape, (uint32_t)lent->rank, lent->data, lent->bytes,
                            PADDLE_MEMORY_HOST, tensor);
}

int caller_open(const char* path, const buffer* input, const buffer* output) {
  const paddle_model_options options = {.struct_size = sizeof options, .threads = 1};
  paddle_model* model = NULL;
  return paddle_model_load(path, NULL, &options, &model) || paddle_session_create(model, &session) || wrap(input, &x) ||
         wrap(output, &y);
}

int caller_repeat(int count) {
  const paddle_tensor* input = x;
  while (count-- > 0) {
    if (paddle_session_run(session, &input, 1, &y, 1, NULL)) return 1;
  }
  return 0;
}
