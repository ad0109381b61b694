// Two sentences of different lengths in one batch, for sentences.config.
#include "network.h"

int main(int argc, char** argv) {
  paddle_gradient_machine network = open_network(argc, argv);
  int words[] = {4, 17, 8, 2, 11};
  int sentence_starts[] = {0, 3, 5};
  paddle_ivector ids = paddle_ivector_create(words, 5, false, false);
  paddle_ivector starts = paddle_ivector_create(sentence_starts, 3, false, false);
  paddle_arguments inputs = one_slot();
  check(paddle_arguments_set_ids(inputs, 0, ids));
  check(paddle_arguments_set_sequence_start_pos(inputs, 0, 0, starts));

  print_forward(network, inputs);

  check(paddle_ivector_destroy(ids));
  check(paddle_ivector_destroy(starts));
  check(paddle_arguments_destroy(inputs));
  check(paddle_gradient_machine_destroy(network));
  return 0;
}
