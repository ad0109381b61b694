// run_model MODEL INPUTS OUTPUTS prints the device. The files hold float32 tensors: rank, axes (all int64), elements.
#include <paddle/capi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMaxTensors = 64, kMaxRank = 8 };

static void require(int condition, const char* message) {
  if (condition) return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void check(paddle_status* status) { require(!status, paddle_status_message(status)); }

static paddle_tensor* read_tensor(FILE* file) {
  int64_t rank = 0;
  int64_t shape[kMaxRank];
  paddle_tensor* tensor = NULL;
  require(fread(&rank, sizeof(rank), 1, file) == 1 && rank <= kMaxRank, "no rank");
  require(fread(shape, sizeof(int64_t), (size_t)rank, file) == (size_t)rank, "no shape");
  check(paddle_tensor_create(PADDLE_DTYPE_FLOAT32, shape, (uint32_t)rank, &tensor));
  const size_t count = (size_t)paddle_tensor_element_count(tensor);
  require(fread(paddle_tensor_data(tensor), sizeof(float), count, file) == count, "no elements");
  return tensor;
}

static void write_tensor(const paddle_tensor* tensor, FILE* file) {
  require(paddle_tensor_dtype(tensor) == PADDLE_DTYPE_FLOAT32, "an output is not float32");
  const int64_t rank = paddle_tensor_rank(tensor);
  fwrite(&rank, sizeof(rank), 1, file);
  fwrite(paddle_tensor_shape(tensor), sizeof(int64_t), (size_t)rank, file);
  fwrite(paddle_tensor_data(tensor), sizeof(float), (size_t)paddle_tensor_element_count(tensor), file);
}

int main(int argc, char** argv) {
  require(argc == 4, "usage: run_model MODEL INPUTS OUTPUTS");
  paddle_model* model = NULL;
  check(paddle_model_load(argv[1], NULL, NULL, &model));
  const uint32_t input_count = paddle_model_input_count(model);
  const uint32_t output_count = paddle_model_output_count(model);
  require(input_count <= kMaxTensors && output_count <= kMaxTensors, "too many tensors");
  FILE* in = fopen(argv[2], "rb");
  FILE* out = fopen(argv[3], "wb");
  require(in && out, "cannot open the files");

  const paddle_tensor* inputs[kMaxTensors] = {NULL};
  paddle_tensor* outputs[kMaxTensors] = {NULL};
  for (uint32_t i = 0; i < input_count; ++i) inputs[i] = read_tensor(in);
  check(paddle_model_run(model, inputs, input_count, outputs, output_count, NULL));
  for (uint32_t i = 0; i < output_count; ++i) write_tensor(outputs[i], out);
  puts(paddle_model_device(model));
  return fclose(out);
}
