// The libFuzzer program. Every target is this one with seeds of its own; `./dev fuzz` runs it.
//
// Restarting after each finding would spend most of the time on reading the corpus again. So the sanitizers carry on
// after a report, and the work is done in a child that is forked afresh when it dies.
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <functional>
#include <random>
#include <set>
#include <span>

#include "tests/fuzz/case.h"
#include "tests/fuzz/libfuzzer/mutator.h"

using namespace oarlock::fuzz;

namespace {

// Of the processor, since a busy machine says nothing about a case.
constexpr int kMostSeconds = 10;

std::string_view current;
const char* findings_folder = nullptr;
uint32_t favourite_field = kGraph;
bool is_child = false;
long seconds_left = LONG_MAX;    // Of the processor, for this child and those after it.
uint64_t* executions = nullptr;  // Shared with the children.

Mutator& mutator() {
  static Mutator instance;
  return instance;
}

// It allocates nothing, since the heap may be damaged.
void report(const char* summary) {
  std::array<char, 4096> path{};
  if (findings_folder != nullptr) {
    std::snprintf(path.data(), path.size(), "%s/%016zx", findings_folder, std::hash<std::string_view>()(current));
    if (std::FILE* file = std::fopen(path.data(), "wb")) {
      std::fwrite(current.data(), 1, current.size(), file);
      std::fclose(file);
    }
  }
  std::fprintf(stderr, "FINDING %s %s\n", path.data(), summary);
}

void limit_time(int seconds) {
  const itimerval timer{{0, 0}, {seconds, 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void report_slowness(int /*signal*/) {
  __sanitizer_print_stack_trace();
  report("a case is too slow");
  _exit(1);
}

void continue_in_child() {
  const long seconds = seconds_left;
  while (!is_child) {
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    seconds_left = seconds - used.ru_utime.tv_sec - used.ru_stime.tv_sec;
    const pid_t child = fork();
    is_child = child == 0;
    int status = 0;
    if (!is_child) {
      while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
      }
      std::fprintf(stderr, "EXECUTIONS %llu\n", static_cast<unsigned long long>(*executions));
      if (status == 0) _exit(0);
      std::fprintf(stderr, "RESTART after status %d\n", status);
    }
  }
  mutator().seed(std::random_device()());
}

}  // namespace

extern "C" {

const char* __asan_default_options() {
  return "halt_on_error=0:handle_abort=1:max_allocation_size_mb=256:quarantine_size_mb=16:malloc_context_size=4:"
         "detect_stack_use_after_return=0";
}
const char* __ubsan_default_options() { return "print_stacktrace=1:report_error_type=1"; }
void __sanitizer_report_error_summary(const char* summary) { report(summary); }

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const std::string_view argument : std::span(*argv, static_cast<size_t>(*argc))) {
    if (argument.starts_with("--findings=")) findings_folder = argument.data() + argument.find('=') + 1;
    if (argument.starts_with("--seconds=")) seconds_left = std::strtol(&argument[argument.find('=') + 1], nullptr, 10);
    if (argument == "--target=calls") favourite_field = kCall;
  }
  executions = static_cast<uint64_t*>(
      mmap(nullptr, sizeof *executions, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::signal(SIGPROF, report_slowness);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  current = {reinterpret_cast<const char*>(data), size};
  if (!is_child) mutator().learn(std::string(current));
  ++*executions;
  limit_time(kMostSeconds);
  const std::string fault = run_case(current);
  limit_time(0);
  static std::set<std::string> faults;
  if (!fault.empty() && faults.insert(fault.substr(fault.size() / 2)).second) report(fault.c_str());
  current = {};
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned /*seed*/) {
  if (!is_child) continue_in_child();
  // libFuzzer's own limit is on the wall clock, so a busy machine would cut a run short.
  if (std::clock() / CLOCKS_PER_SEC >= seconds_left) std::exit(0);
  const std::string changed = mutator().mutate({reinterpret_cast<const char*>(data), size}, favourite_field);
  if (changed.size() > max_size || changed.empty()) return size;
  std::memcpy(data, changed.data(), changed.size());
  return changed.size();
}
}
