// The one client that every compiler builds. It uses no C runtime, and exits with the number of the check that failed.
#include <paddle/capi.h>

#include "case.h"

static int is_refusal(paddle_status* status) {
  const int has_cause = paddle_status_code(status) != PADDLE_CODE_INTERNAL && paddle_status_message(status)[0] != '\0';
  paddle_status_destroy(status);
  return has_cause;
}

// Inside the library this is an exception, which must be caught there whatever the caller was built with.
static int refuses_a_truncated_model(void) {
  paddle_model* model = NULL;
  return is_refusal(paddle_model_load_from_memory(model_bytes, COUNT(model_bytes) / 2, NULL, 0, NULL, 0, NULL, &model));
}

// In size_t, the bytes of these would wrap to a few.
static int refuses_a_tensor_beyond_the_address_space(void) {
  const int64_t elements = ((int64_t)1 << (8 * sizeof(size_t) - 2)) + 1;
  paddle_tensor* tensor = NULL;
  return is_refusal(paddle_tensor_create(PADDLE_DTYPE_FLOAT32, &elements, 1, &tensor)) &&
         is_refusal(paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, &elements, 1, input, 4, PADDLE_MEMORY_HOST, &tensor)) &&
         is_refusal(paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, &elements, 1, input, (uint64_t)elements << 2,
                                       PADDLE_MEMORY_HOST, &tensor));
}

static int runs_on_two_threads_from_a_utf8_path(void) {
  static paddle_model_options options;
  options.struct_size = sizeof(options);
  options.threads = 2;
  paddle_model* model = NULL;
  paddle_tensor* x = NULL;
  paddle_tensor* y = NULL;
  if (paddle_model_load(kModelPath, NULL, &options, &model)) return 0;
  if (paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, kInputShape, 4, input, sizeof(input), PADDLE_MEMORY_HOST, &x)) return 0;
  const paddle_tensor* inputs = x;
  if (paddle_model_run(model, &inputs, 1, &y, 1, NULL)) return 0;
  const int is_right = is_expected((const float*)paddle_tensor_data(y), paddle_tensor_element_count(y));
  paddle_tensor_destroy(x);
  paddle_tensor_destroy(y);
  paddle_model_destroy(model);
  return is_right;
}

static int runs_through_the_legacy_calls(void) {
  paddle_gradient_machine machine = NULL;
  paddle_arguments in = paddle_arguments_create_none();
  paddle_arguments out = paddle_arguments_create_none();
  paddle_matrix x = paddle_matrix_create(1, COUNT(input), false);
  paddle_matrix y = paddle_matrix_create_none();
  paddle_real* row = NULL;
  uint64_t width = 0;
  const int is_right =
      !paddle_init(0, NULL) &&
      !paddle_gradient_machine_create_for_inference_with_parameters(&machine, model_bytes, sizeof(model_bytes)) &&
      !paddle_matrix_set_row(x, 0, input) && !paddle_arguments_resize(in, 1) && !paddle_arguments_set_value(in, 0, x) &&
      !paddle_gradient_machine_forward(machine, in, out, false) && !paddle_arguments_get_value(out, 0, y) &&
      !paddle_matrix_get_shape(y, NULL, &width) && !paddle_matrix_get_row(y, 0, &row) && is_expected(row, width);
  paddle_matrix_destroy(x);
  paddle_matrix_destroy(y);
  paddle_arguments_destroy(in);
  paddle_arguments_destroy(out);
  paddle_gradient_machine_destroy(machine);
  return is_right;
}

int run_checks(void) {
  if (!refuses_a_truncated_model()) return 1;
  if (!refuses_a_tensor_beyond_the_address_space()) return 2;
  if (!runs_on_two_threads_from_a_utf8_path()) return 3;
  if (!runs_through_the_legacy_calls()) return 4;
  return 0;
}

#if defined(NO_C_RUNTIME)
// Microsoft's C runtime cannot be installed here, so the program starts and ends without one.
int _fltused;
__declspec(dllimport) void __stdcall ExitProcess(unsigned int status);
void start(void) { ExitProcess((unsigned int)run_checks()); }
#elif !defined(HOSTED)
int main(void) { return run_checks(); }
#endif
