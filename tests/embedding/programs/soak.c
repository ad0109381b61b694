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
static int next_shape, end_shape, mismatches, plans_to_come;

// Every picture lies here, so that the host itself allocates nothing that could scatter the heap.
static paddle_tensor* pixels;

static uint64_t run_crop(const paddle_model* model, int height, int width) {
  paddle_tensor* input;
  CHECK(api.tensor_wrap(PADDLE_DTYPE_FLOAT32, (const int64_t[]){1, 3, height, width}, 4, api.tensor_data(pixels),
                        sizeof(float) * 3 * height * width, PADDLE_MEMORY_HOST, &input));
  uint64_t result = 0;
  CHECK(try_run(model, input, &result));
  api.tensor_destroy(input);
  return result;
}

// Each number below 10,000 is another shape, and neighbours are far apart.
static uint64_t run_shape(const paddle_model* model, int number) {
  const int scattered = number * 7919 % (kSides * kSides);
  return run_crop(model, kLeastSide + scattered / kSides, kLeastSide + scattered % kSides);
}

static void count_plan(paddle_log_level level, const char* message, void* unused) {
  if (level == PADDLE_LOG_DEBUG) __atomic_fetch_sub(&plans_to_come, 1, __ATOMIC_RELAXED);
}

// Each concurrent run has scratch memory and plans of its own, so this goes on until all threads have run at once.
static void* run_largest(void* unused) {
  for (int i = 0; i < 10 || __atomic_load_n(&plans_to_come, __ATOMIC_RELAXED) > 0; ++i) {
    run_crop(shared_model, kLargestSide, kLargestSide);
  }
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

// Runs the largest shape, and then `at_once` shapes on each team of new threads.
static void run_all_shapes(char** arguments, int threads, int at_once) {
  const int count = atoi(arguments[1]);
  // Every block is filled, and so resident at once. Which pages of scratch memory a run touches depends on scheduling.
  REQUIRE(mallopt(M_PERTURB, 0x55) == 1);
  open_library();
  pixels = picture(kLargestSide, kLargestSide);
  paddle_model* serial = load(arguments[0], 2);
  for (int number = 0; number < count; ++number) serial_results[number] = run_shape(serial, number);
  api.model_destroy(serial);

  shared_model = load(arguments[0], 2);
  plans_to_come = threads;
  CHECK(api.set_log_callback(count_plan, NULL, PADDLE_LOG_DEBUG));
  on_new_threads(threads, run_largest);
  CHECK(api.set_log_callback(NULL, NULL, PADDLE_LOG_DEBUG));
  report("first_kb", (double)resident_kb());
  long most = 0;
  while (end_shape < count) {
    next_shape = end_shape;
    end_shape += at_once;
    on_new_threads(threads, run_shapes);
    const long now = resident_kb();
    if (now > most) most = now;
  }
  report("mismatches", mismatches);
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

// The process's own clock lags by up to a tick for a thread that is running, which would count its work as a pause.
static double cpu_seconds(void) {
  double total = 0;
  DIR* threads = opendir("/proc/self/task");
  REQUIRE(threads != NULL);
  for (const struct dirent* entry; (entry = readdir(threads)) != NULL;) {
    const unsigned id = (unsigned)atoi(entry->d_name);
    if (id != 0) total += seconds_on((clockid_t)(~id << 3 | 6));  // What pthread_getcpuclockid gives for it.
  }
  closedir(threads);
  return total;
}

// Three models run in turn, ten times a second.
static void idle(char** arguments) {
  open_library();
  const paddle_model* models[] = {load(arguments[0], 2), load(arguments[0], 2), load(arguments[0], 2)};
  double busy = 0, passed = 0;
  for (int i = 0; i < atoi(arguments[1]); ++i) {
    for (int k = 0; k < 3; ++k) run_picture(models[k], kLargestSide, kLargestSide);
    busy -= cpu_seconds();
    passed -= seconds_on(CLOCK_MONOTONIC);
    usleep(100000);
    busy += cpu_seconds();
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
