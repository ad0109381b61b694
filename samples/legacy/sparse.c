// The samples of dense.c as compressed sparse rows, for classifier.config.
#include "network.h"

int main(int argc, char** argv) {
  paddle_gradient_machine network = open_network(argc, argv);
  int row_offsets[] = {0, 2, 3};
  int columns[] = {0, 3, 1};
  float values[] = {1, 2, -1};
  paddle_matrix batch = paddle_matrix_create_sparse(2, 4, 3, false, false);
  paddle_arguments inputs = one_slot();
  check(paddle_matrix_sparse_copy_from(batch, row_offsets, 3, columns, 3, values, 3));
  check(paddle_arguments_set_value(inputs, 0, batch));

  print_forward(network, inputs);

  check(paddle_matrix_destroy(batch));
  check(paddle_arguments_destroy(inputs));
  check(paddle_gradient_machine_destroy(network));
  return 0;
}
