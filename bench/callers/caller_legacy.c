// The legacy calls. See caller.h.
#include "caller.h"

#include <paddle/capi.h>

static paddle_gradient_machine network;
static paddle_arguments inputs, kept;
static paddle_matrix x, y;

static paddle_gradient_machine open_network(void) {
  FILE* file = fopen(model_path, "rb");
  require(file != NULL && fseek(file, 0, SEEK_END) == 0);
  const size_t size = (size_t)ftell(file);
  void* contents = malloc(size);
  require(fseek(file, 0, SEEK_SET) == 0 && fread(contents, 1, size, file) == size);
  fclose(file);
  paddle_gradient_machine opened = NULL;
  require(!paddle_gradient_machine_create_for_inference_with_parameters(&opened, contents, size));
  free(contents);
  return opened;
}

static void run_same(void) { require(!paddle_gradient_machine_forward(network, inputs, kept, false)); }

static void run_new(void) {
  paddle_arguments outputs = paddle_arguments_create_none();
  require(!paddle_gradient_machine_forward(network, inputs, outputs, false));
  paddle_arguments_destroy(outputs);
}

static void run_arrays(void) {
  require(!paddle_matrix_set_value(x, from));
  run_same();
  require(!paddle_arguments_get_value(kept, 0, y) && !paddle_matrix_get_value(y, to));
}

static void load(void) { paddle_gradient_machine_destroy(open_network()); }

int main(int argc, char** argv) {
  read_arguments(argc, argv);
  require(!paddle_init(0, NULL));
  network = open_network();
  inputs = paddle_arguments_create_none();
  kept = paddle_arguments_create_none();
  x = paddle_matrix_create(1, (uint64_t)width, false);
  y = paddle_matrix_create_none();
  require(!paddle_arguments_resize(inputs, 1) && !paddle_arguments_set_value(inputs, 0, x));
  run_arrays();
  return serve((feature[]){{"same", run_same}, {"new", run_new}, {"arrays", run_arrays}, {"load", load}, {0}});
}
