// What the library does to the process around it. Each scenario takes a model, and prints its figures.
#include "host.h"

// host.h sets the feature macros.
#include <fenv.h>
#include <sched.h>
#include <signal.h>

static int opened_files;

// Counts the files that are not the system's. With FAKE_ROOT set, what is said of cgroups comes from that folder.
static FILE* open_file(const char* path, const char* mode) {
  FILE* (*real)(const char*, const char*);
  *(void**)&real = dlsym(RTLD_NEXT, "fopen64");
  opened_files += strncmp(path, "/proc/", 6) != 0 && strncmp(path, "/sys/", 5) != 0;
  if (getenv("FAKE_ROOT") == NULL || strstr(path, "cgroup") == NULL) return real(path, mode);
  char moved[4096];
  snprintf(moved, sizeof moved, "%s%s", getenv("FAKE_ROOT"), path);
  return real(moved, mode);
}

FILE* fopen(const char* path, const char* mode) { return open_file(path, mode); }
FILE* fopen64(const char* path, const char* mode) { return open_file(path, mode); }

// With CORES set, the machine has that many.
int sched_getaffinity(pid_t process, size_t size, cpu_set_t* allowed) {
  int (*real)(pid_t, size_t, cpu_set_t*);
  *(void**)&real = dlsym(RTLD_NEXT, "sched_getaffinity");
  if (getenv("CORES") == NULL) return real(process, size, allowed);
  CPU_ZERO_S(size, allowed);
  for (int core = 0; core < atoi(getenv("CORES")); ++core) CPU_SET_S(core, size, allowed);
  return 0;
}

static void default_threads(char** arguments) {
  open_library();
  report("threads", api.model_threads(load(arguments[0], 0)));
}

// Takes MERGED SIZE...
static void from_memory(char** arguments) {
  static char bytes[1 << 22];
  int64_t shape[8];
  uint32_t rank = 0;
  for (; arguments[1 + rank] != NULL; ++rank) shape[rank] = atoi(arguments[1 + rank]);
  const size_t size = fread(bytes, 1, sizeof bytes, fopen(arguments[0], "rb"));
  open_library();
  paddle_model* model;
  uint64_t result = 0, expected = 0;
  opened_files = 0;
  CHECK(api.model_load_from_memory(bytes, size, NULL, 0, NULL, 0, NULL, &model));
  memset(bytes, 0xFF, size);
  CHECK(try_run(model, ramp(shape, rank), &result));
  report("opened", opened_files);
  CHECK(try_run(load(arguments[0], 0), ramp(shape, rank), &expected));
  REQUIRE(opened_files > 0 && result == expected);
}

static void signals_and_cores(char** arguments) {
  struct sigaction before[NSIG] = {0}, after = {0};
  for (int number = 1; number < NSIG; ++number) sigaction(number, NULL, &before[number]);
  cpu_set_t mine, theirs;
  sched_getaffinity(0, sizeof mine, &mine);
  open_library();
  paddle_model *model = load(arguments[0], 3), *absent;
  run_picture(model, 200, 200);
  api.status_destroy(api.model_load("absent", NULL, NULL, &absent));
  for (int number = 1; number < NSIG; ++number) {
    if (sigaction(number, NULL, &after) == 0) REQUIRE(after.sa_handler == before[number].sa_handler);
  }
  DIR* tasks = opendir("/proc/self/task");
  for (struct dirent* task; (task = readdir(tasks)) != NULL;) {
    if (task->d_name[0] == '.') continue;
    REQUIRE(sched_getaffinity(atoi(task->d_name), sizeof theirs, &theirs) == 0 && CPU_EQUAL(&mine, &theirs));
  }
  // A host that starts to wait for a signal only now must get it. A worker that took it would end the process.
  sigset_t wanted, blocked;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  REQUIRE(sigprocmask(SIG_BLOCK, &wanted, &blocked) == 0 && !sigismember(&blocked, SIGTERM));
  kill(getpid(), SIGTERM);
  usleep(50000);
  REQUIRE(sigwaitinfo(&wanted, NULL) == SIGTERM);
  report("threads", (double)thread_count());
}

// The host rounds upwards and traps, as Delphi does, before the first worker starts.
static void float_mode(char** arguments) {
  enum { kTraps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_INEXACT };
  open_library();
  const paddle_tensor* input = picture(200, 200);
  uint64_t results[2];
  for (int is_odd = 0; is_odd < 2; ++is_odd) {
    feclearexcept(FE_ALL_EXCEPT);
    if (is_odd) fesetround(FE_UPWARD), feenableexcept(kTraps);
    paddle_model* model = load(arguments[0], 2);
    CHECK(try_run(model, input, &results[is_odd]));
    api.model_destroy(model);
  }
  REQUIRE(fegetround() == FE_UPWARD && fegetexcept() == kTraps);
  fesetenv(FE_DFL_ENV);
  report("is_same", results[0] == results[1]);
}

static void trim(char** arguments) {
  open_library();
  paddle_model* model = load(arguments[0], 1);
  paddle_session* session;
  CHECK(api.session_create(model, &session));
  const paddle_tensor* input = picture(600, 600);
  uint64_t results[2];
  report("loaded_kb", (double)resident_kb());
  for (int turn = 0; turn < 2; ++turn) {
    paddle_tensor* output = NULL;
    CHECK(try_run(model, input, &results[turn]));
    CHECK(api.session_run(session, &input, 1, &output, 1, NULL));
    REQUIRE(digest(output) == results[0] && results[turn] == results[0]);
    report("used_kb", (double)resident_kb());
    api.model_trim(model);
    api.session_trim(session);
    report("trimmed_kb", (double)resident_kb());
  }
}

// The model has one input of one row, and MODEL WIDTH says how wide.
static void sessions(char** arguments) {
  open_library();
  const paddle_tensor* input = ramp((const int64_t[]){1, atoi(arguments[1])}, 2);
  report("empty_kb", (double)resident_kb());
  for (int turn = 0; turn < 5; ++turn) {
    paddle_model* model = load(arguments[0], 1);
    paddle_session* all[16];
    for (int i = 0; i < 16; ++i) {
      paddle_tensor* output = NULL;
      CHECK(api.session_create(model, &all[i]));
      CHECK(api.session_run(all[i], &input, 1, &output, 1, NULL));
      api.tensor_destroy(output);
    }
    report("in_use_kb", (double)resident_kb());
    api.model_destroy(model);
    for (int i = 0; i < 16; ++i) api.session_destroy(all[i]);
  }
  report("closed_kb", (double)resident_kb());
}

int main(int argc, char** argv) {
  static const Scenario kScenarios[] = {{"default_threads", default_threads},
                                        {"from_memory", from_memory},
                                        {"signals_and_cores", signals_and_cores},
                                        {"float_mode", float_mode},
                                        {"trim", trim},
                                        {"sessions", sessions}};
  return argc < 2 || run_scenario(kScenarios, argv);
}
