// What the host programs share. They open the library as a plug-in host would, so that they can also close it.
#pragma once

#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <paddle/capi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : die(__LINE__, #condition))
#define CHECK(status) check(__LINE__, status)

#define EACH_CALL(X)         \
  X(status_code);            \
  X(status_message);         \
  X(status_destroy);         \
  X(set_log_callback);       \
  X(model_load);             \
  X(model_load_from_memory); \
  X(model_destroy);          \
  X(model_trim);             \
  X(model_threads);          \
  X(model_merge);            \
  X(model_run);              \
  X(session_create);         \
  X(session_destroy);        \
  X(session_trim);           \
  X(session_run);            \
  X(tensor_create);          \
  X(tensor_wrap);            \
  X(tensor_destroy);         \
  X(tensor_data);            \
  X(tensor_element_count)
#define DECLARE_CALL(name) __typeof__(paddle_##name)* name
#define FIND_CALL(name) REQUIRE((*(void**)& api.name = dlsym(library, "paddle_" #name)) != NULL)

static struct {
  EACH_CALL(DECLARE_CALL);
} api;

static inline void die(int line, const char* cause) {
  fprintf(stderr, "line %d: %s\n", line, cause);
  abort();
}

static inline void check(int line, paddle_status* status) {
  if (status != NULL) die(line, api.status_message(status));
}

static inline void* open_library(void) {
  void* library = dlopen(getenv("LIBRARY"), RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) die(__LINE__, dlerror());
  EACH_CALL(FIND_CALL);
  return library;
}

static inline paddle_model* load(const char* path, int threads) {
  const paddle_model_options options = {.struct_size = sizeof options, .threads = threads};
  paddle_model* model;
  CHECK(api.model_load(path, NULL, &options, &model));
  return model;
}

static inline paddle_tensor* ramp(const int64_t* shape, uint32_t rank) {
  paddle_tensor* tensor;
  CHECK(api.tensor_create(PADDLE_DTYPE_FLOAT32, shape, rank, &tensor));
  float* values = api.tensor_data(tensor);
  for (int64_t i = (int64_t)api.tensor_element_count(tensor); i-- > 0;) values[i] = (float)(i % 97) / 97;
  return tensor;
}

static inline paddle_tensor* picture(int height, int width) { return ramp((const int64_t[]){1, 3, height, width}, 4); }

// Destroys the tensor, and returns an FNV-1a hash of its bits.
static inline uint64_t digest(paddle_tensor* tensor) {
  const uint32_t* words = api.tensor_data(tensor);
  uint64_t hash = 14695981039346656037U;
  for (int64_t i = (int64_t)api.tensor_element_count(tensor); i-- > 0;) hash = (hash ^ words[i]) * 1099511628211U;
  api.tensor_destroy(tensor);
  return hash;
}

static inline paddle_status* try_run(const paddle_model* model, const paddle_tensor* input, uint64_t* result) {
  paddle_tensor* output = NULL;
  paddle_status* status = api.model_run(model, &input, 1, &output, 1, NULL);
  REQUIRE((status == NULL) == (output != NULL));
  if (output != NULL) *result = digest(output);
  return status;
}

static inline uint64_t run_picture(const paddle_model* model, int height, int width) {
  paddle_tensor* input = picture(height, width);
  uint64_t result = 0;
  CHECK(try_run(model, input, &result));
  api.tensor_destroy(input);
  return result;
}

// A number from a file such as /proc/self/status.
static inline unsigned long long field_of(const char* path, const char* format) {
  FILE* file = fopen(path, "r");
  REQUIRE(file != NULL);
  unsigned long long value = 0;
  for (char line[512]; fgets(line, sizeof line, file) != NULL && sscanf(line, format, &value) != 1;) continue;
  fclose(file);
  return value;
}

static inline long resident_kb(void) { return (long)field_of("/proc/self/status", "VmRSS: %llu"); }
static inline long thread_count(void) { return (long)field_of("/proc/self/status", "Threads: %llu"); }

// A thread that has been joined is still counted for a moment.
static inline long settled_thread_count(long expected) {
  for (int i = 0; i < 2000 && thread_count() != expected; ++i) usleep(1000);
  return thread_count();
}

static inline void report(const char* name, double value) { printf("%s %.10g\n", name, value); }

typedef struct {
  const char* name;
  void (*run)(char** arguments);
} Scenario;

// The command line is SCENARIO ARGUMENT...
static inline int run_scenario(const Scenario* scenarios, char** argv) {
  while (strcmp(scenarios->name, argv[1]) != 0) ++scenarios;
  scenarios->run(argv + 2);
  return 0;
}
