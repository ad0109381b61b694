// run_legacy BYTES BATCH CHANNELS HEIGHT WIDTH: runs a merged model through the legacy calls. Standard input holds
// the model's BYTES, then the images as floats; the first output goes to standard output.
#include <paddle/capi.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                           \
  do {                                        \
    if (call) {                               \
      fprintf(stderr, "failed: %s\n", #call); \
      exit(1);                                \
    }                                         \
  } while (0)

int main(int argc, char** argv) {
  CHECK(argc != 6);
  const size_t bytes = strtoul(argv[1], NULL, 10);
  const size_t batch = strtoul(argv[2], NULL, 10);
  const size_t height = strtoul(argv[4], NULL, 10);
  const size_t width = strtoul(argv[5], NULL, 10);
  const size_t row = strtoul(argv[3], NULL, 10) * height * width;

  void* merged = malloc(bytes);
  CHECK(fread(merged, 1, bytes, stdin) != bytes);
  paddle_gradient_machine machine = NULL;
  CHECK(paddle_init(0, NULL));
  CHECK(paddle_gradient_machine_create_for_inference_with_parameters(&machine, merged, bytes));
  free(merged);

  paddle_matrix images = paddle_matrix_create(batch, row, false);
  paddle_real* values = NULL;
  CHECK(paddle_matrix_get_row(images, 0, &values));
  CHECK(fread(values, sizeof *values, batch * row, stdin) != batch * row);
  paddle_arguments inputs = paddle_arguments_create_none();
  paddle_arguments outputs = paddle_arguments_create_none();
  CHECK(paddle_arguments_resize(inputs, 1));
  CHECK(paddle_arguments_set_value(inputs, 0, images));
  CHECK(paddle_arguments_set_frame_shape(inputs, 0, height, width));
  CHECK(paddle_gradient_machine_forward(machine, inputs, outputs, false));

  paddle_matrix result = paddle_matrix_create_none();
  uint64_t rows = 0;
  uint64_t columns = 0;
  CHECK(paddle_arguments_get_value(outputs, 0, result));
  CHECK(paddle_matrix_get_shape(result, &rows, &columns));
  CHECK(paddle_matrix_get_row(result, 0, &values));
  fwrite(values, sizeof *values, (size_t)(rows * columns), stdout);
  return 0;
}
