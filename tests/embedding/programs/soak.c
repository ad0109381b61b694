// What goes wrong only after many calls. Each scenario takes MODEL COUNT, and prints its figures.
#include "host.h"

// host.h sets the feature macros.
#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>

enum { kThreads = 8, kLeastSide = 13, kSides = 100, kLargestSide = kLeastSide + kSides - 1 };

static const paddle_model* shared_model;
static uint64_t serial_results[kSides * kSides];
static int next_shape, end_shape, mismatches;
static pthread_barrier_t barrier;

// Each number below 10,000 is another shape, and neighbours are far apart.
static uint64_t run_shape(const paddle_model* model, int number) {
  const int scattered = number * 7919 % (kSides * kSides);
  return run_picture(model, kLeastSide + scattered / kSides, kLeastSide + scattered % kSides);
}

static void* run_largest(void* unused) {
  pthread_barrier_wait(&barrier);
  for (int i = 0; i < 200; ++i) run_picture(shared_model, kLargestSide, kLargestSide);
  return unused;
}

static void* run_shapes(void* unused) {
  for (int number; (number = __atomic_fetch_add(&next_shape, 1, __ATOMIC_RELAXED)) < end_shape;) {
    if (run_shape(shared_model, number) != serial_results[number]) __atomic_fetch_add(&mismatches, 1, __ATOMIC_RELAXED);
  }
  return unused;
}

static void on_new_threads(int count, void* (*work)(void*)) {
  pthread_t threads[kThreads];
  for (int i = 0; i < count; ++i) REQUIRE(pthread_create(&threads[i], NULL, work, NULL) == 0);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

// Runs `at_once` shapes on each team of new threads. Memory is measured from the first fifth of them on, by when the
// plan caches are full.
static void run_all_shapes(char** arguments, int threads, int at_once) {
  const int count = atoi(arguments[1]);
  open_library();
  paddle_model* serial = load(arguments[0], 2);
  for (int number = 0; number < count; ++number) serial_results[number] = run_shape(serial, number);
  api.model_destroy(serial);

  shared_model = load(arguments[0], 2);
  pthread_barrier_init(&barrier, NULL, (unsigned)threads);
  on_new_threads(threads, run_largest);
  report("before_kb", (double)resident_kb());
  long first = 0, most = 0;
  while (end_shape < count) {
    next_shape = end_shape;
    end_shape += at_once;
    on_new_threads(threads, run_shapes);
    const long now = resident_kb();
    if (end_shape <= count / 5) first = now;
    if (now > most) most = now;
  }
  report("mismatches", mismatches);
  report("first_kb", (double)first);
  report("most_kb", (double)most);
}

static void shapes(char** arguments) { run_all_shapes(arguments, kThreads, atoi(arguments[1]) / 10); }
static void fresh_threads(char** arguments) { run_all_shapes(arguments, 1, 1); }

static int is_library_mapped(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  int found = 0;
  for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) found |= strstr(line, "paddle_capi_shared") != NULL;
  fclose(maps);
  return found;
}

// Takes MODEL COUNT SIZE...
static void cycles(char** arguments) {
  const int count = atoi(arguments[1]);
  int64_t shape[8];
  uint32_t rank = 0;
  for (; arguments[2 + rank] != NULL; ++rank) shape[rank] = atoi(arguments[2 + rank]);
  uint64_t expected = 0, result = 0;
  for (int cycle = 0; cycle < count; ++cycle) {
    void* library = open_library();
    paddle_model* model = load(arguments[0], 2);
    paddle_tensor* input = ramp(shape, rank);
    CHECK(try_run(model, input, cycle == 0 ? &expected : &result));
    REQUIRE(cycle == 0 || result == expected);
    api.tensor_destroy(input);
    api.model_destroy(model);
    api.status_destroy(api.model_load("absent", NULL, NULL, &model));  // An exception must not pin the library.
    REQUIRE(is_library_mapped());
    REQUIRE(dlclose(library) == 0);
    REQUIRE(!is_library_mapped());
    REQUIRE(settled_thread_count(1) == 1);
    if (cycle + 1 != count / 5) continue;
    report("first_kb", (double)resident_kb());
    report("first_heap_bytes", mallinfo().uordblks);
  }
  report("last_kb", (double)resident_kb());
  report("last_heap_bytes", mallinfo().uordblks);
}

static void* run_for_ever(void* side) {
  while (1) run_picture(shared_model, *(const int*)side, *(const int*)side);
  return NULL;
}

// Other threads are in the middle of runs at each fork, and when the process exits.
static void forks(char** arguments) {
  static const int kBusySides[] = {1, 1, kLargestSide};
  open_library();
  paddle_model* model = load(arguments[0], 2);
  shared_model = model;
  const uint64_t expected = run_picture(model, kLargestSide, kLargestSide);
  pthread_t thread;
  for (int i = 0; i < 3; ++i) REQUIRE(pthread_create(&thread, NULL, run_for_ever, (void*)&kBusySides[i]) == 0);
  int exited = 0;
  for (int i = 0; i < atoi(arguments[1]); ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(120);
      REQUIRE(run_picture(model, kLargestSide, kLargestSide) == expected);
      paddle_model* own = load(arguments[0], 2);
      REQUIRE(run_picture(own, kLargestSide, kLargestSide) == expected);
      api.model_destroy(own);
      api.model_destroy(model);
      exit(0);
    }
    int status = 1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    ++exited;
  }
  report("children", exited);
}

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Three models run in turn, ten times a second.
static void idle(char** arguments) {
  open_library();
  const paddle_model* models[] = {load(arguments[0], 2), load(arguments[0], 2), load(arguments[0], 2)};
  double busy = 0, passed = 0;
  for (int i = 0; i < atoi(arguments[1]); ++i) {
    for (int k = 0; k < 3; ++k) run_picture(models[k], kLargestSide, kLargestSide);
    busy -= seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    passed -= seconds_on(CLOCK_MONOTONIC);
    usleep(100000);
    busy += seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    passed += seconds_on(CLOCK_MONOTONIC);
  }
  report("cpu_percent", 100 * busy / passed);
  report("threads", (double)thread_count());
}

int main(int argc, char** argv) {
  static const Scenario kScenarios[] = {
      {"shapes", shapes}, {"fresh_threads", fresh_threads}, {"cycles", cycles}, {"forks", forks}, {"idle", idle}};
  return argc < 2 || run_scenario(kScenarios, argv);
}
