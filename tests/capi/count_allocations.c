// Prints how often each way of running a model of one float input allocates once it is warm: MODEL SIZE...
#include <errno.h>
#include <paddle/capi.h>
#include <stdio.h>
#include <stdlib.h>

void* __libc_malloc(size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static int allocations;

void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

void* aligned_alloc(size_t alignment, size_t size) {
  ++allocations;
  return __libc_memalign(alignment, size);
}

int posix_memalign(void** memory, size_t alignment, size_t size) {
  *memory = aligned_alloc(alignment, size);
  return *memory ? 0 : ENOMEM;
}

#define COUNT(name, call)        \
  for (int i = 0; i < 13; ++i) { \
    if (i == 3) allocations = 0; \
    if (call) return 1;          \
  }                              \
  printf("%s %d\n", name, allocations)

int main(int argc, char** argv) {
  static char file[1 << 22];
  FILE* stream = argc > 2 && argc < 10 ? fopen(argv[1], "rb") : NULL;
  const size_t size = stream ? fread(file, 1, sizeof file, stream) : 0;
  int64_t shape[8] = {0}, width = 1;
  for (int axis = 0; stream && axis + 2 < argc; ++axis) {
    shape[axis] = atoi(argv[axis + 2]);
    if (axis > 0) width *= shape[axis];
  }
  paddle_model* model;
  paddle_session* session;
  paddle_tensor *input, *output = NULL;
  paddle_gradient_machine machine;
  paddle_arguments in = paddle_arguments_create_none(), out = paddle_arguments_create_none();
  if (paddle_model_load(argv[1], NULL, NULL, &model) || paddle_session_create(model, &session) ||
      paddle_tensor_create(PADDLE_DTYPE_FLOAT32, shape, (uint32_t)argc - 2, &input) ||
      paddle_gradient_machine_create_for_inference_with_parameters(&machine, file, size) ||
      paddle_arguments_resize(in, 1) ||
      paddle_arguments_set_value(in, 0, paddle_matrix_create((uint64_t)shape[0], (uint64_t)width, false))) {
    return 1;
  }
  const paddle_tensor* inputs[] = {input};
  COUNT("model", paddle_model_run(model, inputs, 1, &output, 1, NULL));
  COUNT("session", paddle_session_run(session, inputs, 1, &output, 1, NULL));
  COUNT("legacy", paddle_gradient_machine_forward(machine, in, out, false));
  COUNT("new-outputs", (output = NULL, paddle_model_run(model, inputs, 1, &output, 1, NULL)));
  return 0;
}
