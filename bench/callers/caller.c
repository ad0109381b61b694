// caller MODEL WIDTH RUNS: for each line of input, prints the nanoseconds for one run on a 1 x WIDTH tensor, first into
// the same output and then into a new one. The other languages' callers do the same.
#define _POSIX_C_SOURCE 199309L
#include <paddle/capi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const paddle_model_options options = {.struct_size = sizeof options, .threads = 1};
  const int64_t shape[] = {1, atoi(argv[2])};
  const int runs = atoi(argv[3]);
  paddle_model* model;
  paddle_tensor* input;
  paddle_tensor* kept = NULL;
  if (paddle_model_load(argv[1], NULL, &options, &model) ||
      paddle_tensor_create(PADDLE_DTYPE_FLOAT32, shape, 2, &input))
    return 1;
  const paddle_tensor* inputs[] = {input};
  for (char line[8]; fgets(line, sizeof line, stdin); fflush(stdout)) {
    const double start = now();
    for (int i = 0; i < runs; ++i) {
      if (paddle_model_run(model, inputs, 1, &kept, 1, NULL)) return 1;
    }
    const double middle = now();
    for (int i = 0; i < runs; ++i) {
      paddle_tensor* output = NULL;
      if (paddle_model_run(model, inputs, 1, &output, 1, NULL)) return 1;
      paddle_tensor_destroy(output);
    }
    printf("%.0f %.0f\n", (middle - start) / runs, (now() - middle) / runs);
  }
  return 0;
}
