// What each runtime's caller exports. A caller runs a model of one float input and one float output through the
// runtime's C API, on one thread, between buffers that it is lent once. It lives as long as the process.
#ifndef BENCH_NATIVE_CALLER_H
#define BENCH_NATIVE_CALLER_H

#include <stddef.h>
#include <stdint.h>

typedef struct buffer {
  const char* name;
  float* data;
  int64_t* shape;
  size_t rank;
  size_t bytes;
} buffer;

// Both return 0 on success.
int caller_open(const char* path, const buffer* input, const buffer* output);
int caller_repeat(int count);

#endif
