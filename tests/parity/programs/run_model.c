// run_model MODEL: runs a model through the C API, from the tensors on standard input to standard output.
// A tensor is its rank and its axes, as int64, then its elements in the type that the model has for it.
// The name of the device goes to standard error.
#include <paddle/capi.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

enum { kMaxRank = 12, kMaxTensors = 64 };

static void require(int condition, const char* message) {
  if (condition) return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void check(paddle_status* status) {
  if (status != NULL) require(0, paddle_status_message(status));
}

static paddle_tensor* read_tensor(paddle_dtype dtype) {
  int64_t rank = 0;
  int64_t shape[kMaxRank];
  require(fread(&rank, sizeof rank, 1, stdin) == 1 && rank >= 0 && rank <= kMaxRank, "no rank");
  require(fread(shape, sizeof *shape, (size_t)rank, stdin) == (size_t)rank, "no shape");
  paddle_tensor* tensor = NULL;
  check(paddle_tensor_create(dtype, shape, (uint32_t)rank, &tensor));
  const size_t count = (size_t)paddle_tensor_element_count(tensor);
  require(fread(paddle_tensor_data(tensor), paddle_dtype_size(dtype), count, stdin) == count, "no elements");
  return tensor;
}

static void write_tensor(const paddle_tensor* tensor) {
  const int64_t rank = paddle_tensor_rank(tensor);
  fwrite(&rank, sizeof rank, 1, stdout);
  fwrite(paddle_tensor_shape(tensor), sizeof(int64_t), (size_t)rank, stdout);
  fwrite(paddle_tensor_data(tensor), paddle_dtype_size(paddle_tensor_dtype(tensor)),
         (size_t)paddle_tensor_element_count(tensor), stdout);
}

int main(int argc, char** argv) {
  require(argc == 2, "usage: run_model MODEL");
#ifdef _WIN32
  _setmode(_fileno(stdin), _O_BINARY);
  _setmode(_fileno(stdout), _O_BINARY);
#endif
  paddle_model* model = NULL;
  check(paddle_model_load(argv[1], NULL, NULL, &model));
  const uint32_t input_count = paddle_model_input_count(model);
  const uint32_t output_count = paddle_model_output_count(model);
  require(input_count <= kMaxTensors && output_count <= kMaxTensors, "too many tensors");

  paddle_tensor* inputs[kMaxTensors] = {NULL};
  paddle_tensor* outputs[kMaxTensors] = {NULL};
  for (uint32_t i = 0; i < input_count; ++i)
    inputs[i] = read_tensor(paddle_tensor_info_dtype(paddle_model_input(model, i)));
  check(paddle_model_run(model, (const paddle_tensor* const*)inputs, input_count, outputs, output_count, NULL));
  for (uint32_t i = 0; i < output_count; ++i) write_tensor(outputs[i]);
  fprintf(stderr, "%s\n", paddle_model_device(model));

  for (int i = 0; i < kMaxTensors; ++i) {
    paddle_tensor_destroy(inputs[i]);
    paddle_tensor_destroy(outputs[i]);
  }
  paddle_model_destroy(model);
  return 0;
}
