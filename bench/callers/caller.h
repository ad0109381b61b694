// What the callers in every language do:  caller MODEL WIDTH PICTURE_WIDTH SIDE
//
// Each line of input is FEATURE RUNS. The answer is the nanoseconds for one run, or "nan" if the interface lacks it.
//
//   same     Runs the model on a 1 x WIDTH tensor, into the same output.
//   new      The same, into a new output.
//   arrays   The same, from one of the language's own arrays to another.
//   load     Loads the model and frees it.
//   picture  Takes RGB pixels in the proportions 4:3 to a tensor of 1 x 3 x SIDE x SIDE.
#ifndef OARLOCK_BENCH_CALLER_H
#define OARLOCK_BENCH_CALLER_H

#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct feature {
  const char* name;
  void (*run)(void);
} feature;

static const char* model_path;
static int width, picture_width, side;
static float *from, *to;  // The language's own arrays.

static void require(int condition) {
  if (!condition) exit(1);
}

// Not zeros, whose pages may all be one.
static void* filled(size_t bytes) { return memset(malloc(bytes), 1, bytes); }

static void read_arguments(int argc, char** argv) {
  require(argc == 5);
  model_path = argv[1];
  width = atoi(argv[2]);
  picture_width = atoi(argv[3]);
  side = atoi(argv[4]);
  from = filled(sizeof(float) * (size_t)width);
  to = filled(sizeof(float) * (size_t)width);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

// The last of `features` has no name.
static int serve(const feature* features) {
  char name[16];
  for (int runs = 0; scanf("%15s %d", name, &runs) == 2; fflush(stdout)) {
    const feature* chosen = features;
    while (chosen->name != NULL && strcmp(chosen->name, name) != 0) ++chosen;
    const double start = now();
    for (int i = 0; chosen->name != NULL && i < runs; ++i) chosen->run();
    printf(chosen->name != NULL ? "%.0f\n" : "nan\n", (now() - start) / runs);
  }
  return 0;
}

#endif
