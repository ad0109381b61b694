// Makes each allocation of a job fail in turn, each in a child process. It takes MODE MODEL SIZE...
//
//   once    one allocation of a load and a run fails
//   onward  it fails, and so does every later one
//   first   as once, in the process's first load, which also fills tables that are kept
//   merge   as once, in a merge to the file "merged"
//
// A fault prints the stack of the allocation that failed, and with SHOW_LEAKS set so does a leak.
#include "host.h"

// host.h sets the feature macros.
#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/wait.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

static long countdown = -1, live_blocks;
static int fails_onward, has_failed;
static void* frames[24];
static int frame_count;

static int must_fail(void) {
  if (countdown < 0 || countdown-- > 0) return 0;
  if (!has_failed) frame_count = backtrace(frames, 24);
  has_failed = 1;
  if (fails_onward) countdown = 0;
  errno = ENOMEM;
  return 1;
}

static void* counted(void* block) {
  __atomic_fetch_add(&live_blocks, block != NULL, __ATOMIC_RELAXED);
  return block;
}

void* malloc(size_t size) { return must_fail() ? NULL : counted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) { return must_fail() ? NULL : counted(__libc_calloc(count, size)); }
void* aligned_alloc(size_t alignment, size_t size) {
  return must_fail() ? NULL : counted(__libc_memalign(alignment, size));
}
int posix_memalign(void** block, size_t alignment, size_t size) {
  return (*block = aligned_alloc(alignment, size)) != NULL ? 0 : ENOMEM;
}
void* realloc(void* block, size_t size) {
  if (block == NULL) return malloc(size);
  return must_fail() ? NULL : __libc_realloc(block, size);
}
void free(void* block) {
  __atomic_fetch_sub(&live_blocks, block != NULL, __ATOMIC_RELAXED);
  __libc_free(block);
}

static const char* path;
static const paddle_tensor* input;
static int is_merge;

// A model whose run has failed must still give the right result.
static paddle_status* do_job(uint64_t* result) {
  if (is_merge) return api.model_merge(path, NULL, "merged");
  const paddle_model_options options = {.struct_size = sizeof options, .threads = 2};
  paddle_model* model;
  paddle_status* status = api.model_load(path, NULL, &options, &model);
  REQUIRE((status == NULL) == (model != NULL));
  if (status != NULL) return status;
  status = try_run(model, input, result);
  countdown = -1;
  if (status != NULL) CHECK(try_run(model, input, result));
  api.model_destroy(model);
  return status;
}

static int count_entries(const char* folder) {
  DIR* entries = opendir(folder);
  int count = 0;
  while (readdir(entries) != NULL) ++count;
  closedir(entries);
  return count;
}

enum { kSurvived = 0, kNothingLeftToFail = 2, kLeaked = 3 };

static int try_job(long allocation, int is_first) {
  const int files = count_entries("."), descriptors = count_entries("/proc/self/fd");
  const long blocks = live_blocks;
  uint64_t result = 0, expected = 0;
  countdown = allocation;
  paddle_status* status = do_job(&result);
  countdown = -1;
  // The C library's file calls give their own error, and a job that can do without the memory may succeed.
  const int is_lack = api.status_code(status) == PADDLE_CODE_OUT_OF_MEMORY ||
                      strstr(api.status_message(status), strerror(ENOMEM)) != NULL;
  if (!is_lack) CHECK(status);
  api.status_destroy(status);
  REQUIRE(count_entries(".") == files && count_entries("/proc/self/fd") == descriptors);
  const int has_leaked = !is_first && live_blocks != blocks;
  if (is_merge && is_lack) REQUIRE(field_of("merged", "%llu") == 12345);
  if (is_first || result != 0) CHECK(do_job(&expected));
  REQUIRE(result == 0 || result == expected);
  if (has_leaked && getenv("SHOW_LEAKS") != NULL) die(__LINE__, "a block has leaked");
  if (has_failed && has_leaked) return kLeaked;
  REQUIRE(!has_leaked);
  return has_failed ? kSurvived : kNothingLeftToFail;
}

static void show_failed_allocation(int signal_number) {
  backtrace_symbols_fd(frames, frame_count, STDERR_FILENO);
  _exit(128 + signal_number);
}

int main(int argc, char** argv) {
  int64_t shape[8];
  for (int axis = 0; axis + 3 < argc; ++axis) shape[axis] = atoi(argv[axis + 3]);
  const int is_first = strcmp(argv[1], "first") == 0;
  fails_onward = strcmp(argv[1], "onward") == 0;
  is_merge = strcmp(argv[1], "merge") == 0;
  path = argv[2];
  open_library();
  input = ramp(shape, (uint32_t)argc - 3);
  // The C library allocates a thread's variables on first use, and ends the process if it cannot.
  api.status_destroy(api.model_load(NULL, NULL, NULL, NULL));
  backtrace(frames, 1);
  uint64_t result;
  if (!is_first) CHECK(do_job(&result));

  long allocation = 0, faults = 0, leaks = 0;
  for (int status = 0; status != kNothingLeftToFail << 8; ++allocation) {
    if (is_merge) {
      FILE* old = fopen("merged", "w");
      REQUIRE(old != NULL && fputs("12345", old) >= 0 && fclose(old) == 0);
    }
    if (fork() == 0) {
      signal(SIGABRT, show_failed_allocation);
      signal(SIGSEGV, show_failed_allocation);
      signal(SIGALRM, show_failed_allocation);
      alarm(120);
      _exit(try_job(allocation, is_first));
    }
    REQUIRE(wait(&status) > 0);
    leaks += status == kLeaked << 8;
    if (status == kSurvived || status == kLeaked << 8 || status == kNothingLeftToFail << 8) continue;
    fprintf(stderr, "allocation %ld: status %d\n", allocation, status >> 8);
    REQUIRE(++faults < 20);
  }
  report("allocations", (double)allocation);
  report("leaks", (double)leaks);
  report("faults", (double)faults);
  return 0;
}
