// A batch of two dense samples, for classifier.config.
#include "network.h"

int main(int argc, char** argv) {
  paddle_gradient_machine network = open_network(argc, argv);
  paddle_real samples[] = {1, 0, 0, 2, 0, -1, 0, 0};
  paddle_matrix batch = paddle_matrix_create(2, 4, false);
  paddle_arguments inputs = one_slot();
  check(paddle_matrix_set_value(batch, samples));
  check(paddle_arguments_set_value(inputs, 0, batch));

  print_forward(network, inputs);

  check(paddle_matrix_destroy(batch));
  check(paddle_arguments_destroy(inputs));
  check(paddle_gradient_machine_destroy(network));
  return 0;
}
