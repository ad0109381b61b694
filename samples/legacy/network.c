#include "network.h"

#include <stdio.h>
#include <stdlib.h>

void check(paddle_error error) {
  if (error == kPD_NO_ERROR) return;
  fprintf(stderr, "%s: %s\n", paddle_error_string(error), paddle_error_message());
  exit(1);
}

paddle_gradient_machine open_network(int argc, char** argv) {
  static char config[1 << 20];
  FILE* file = argc > 1 ? fopen(argv[1], "rb") : NULL;
  const size_t size = file ? fread(config, 1, sizeof config, file) : 0;
  if (!file || !feof(file)) {
    fprintf(stderr, "usage: %s CONFIG [PARAMETER_FOLDER], with a readable config under 1 MB\n", argv[0]);
    exit(1);
  }
  fclose(file);

  char* flags[] = {"--use_gpu=false"};
  paddle_gradient_machine network;
  check(paddle_init(1, flags));
  check(paddle_gradient_machine_create_for_inference(&network, config, (int)size));
  check(argc > 2 ? paddle_gradient_machine_load_parameter_from_disk(network, argv[2])
                 : paddle_gradient_machine_randomize_param(network));
  return network;
}

paddle_arguments one_slot(void) {
  paddle_arguments arguments = paddle_arguments_create_none();
  check(paddle_arguments_resize(arguments, 1));
  return arguments;
}

void print_forward(paddle_gradient_machine network, paddle_arguments inputs) {
  paddle_arguments outputs = paddle_arguments_create_none();
  paddle_matrix result = paddle_matrix_create_none();
  uint64_t height, width;
  check(paddle_gradient_machine_forward(network, inputs, outputs, false));
  check(paddle_arguments_get_value(outputs, 0, result));
  check(paddle_matrix_get_shape(result, &height, &width));
  for (uint64_t row = 0; row < height; ++row) {
    paddle_real* values;
    check(paddle_matrix_get_row(result, row, &values));
    for (uint64_t column = 0; column < width; ++column)
      printf("%.6f%c", values[column], column + 1 < width ? ' ' : '\n');
  }
  check(paddle_matrix_destroy(result));
  check(paddle_arguments_destroy(outputs));
}
