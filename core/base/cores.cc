#include "core/base/cores.h"

#include <algorithm>
#include <thread>

#ifdef __linux__
#include <sched.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <array>
#include <charconv>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <string>

#include "core/base/checked.h"
#include "core/base/function_ref.h"
#elif defined(_WIN32)
#include <windows.h>
#else
#include <unistd.h>
#endif

namespace oarlock {

#ifdef __linux__
namespace {

std::string read_small_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  std::array<char, 4096> text{};
  const size_t size = std::fread(text.data(), 1, text.size(), file);
  static_cast<void>(std::fclose(file));
  return {text.data(), size};
}

// 0 if the text does not start with a number, as with "max".
int64_t leading_number(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

int cores_in_quota(int64_t quota, int64_t period) {
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::min<int64_t>(ceil_div(quota, period), INT_MAX));
}

int cgroup_v1_cores() {
  return cores_in_quota(leading_number(read_small_file("/sys/fs/cgroup/cpu/cpu.cfs_quota_us")),
                        leading_number(read_small_file("/sys/fs/cgroup/cpu/cpu.cfs_period_us")));
}

// Shows `visit` the file of this name in each cgroup v2 folder from this process's own up to the root.
void for_each_cgroup_file(const char* name, FunctionRef<void(const std::string& text)> visit) {
  const std::string groups = "\n" + read_small_file("/proc/self/cgroup");
  const size_t line = groups.find("\n0::");
  if (line == std::string::npos) return;
  std::string group = groups.substr(line + 4, groups.find('\n', line + 4) - (line + 4));
  while (true) {
    visit(read_small_file("/sys/fs/cgroup" + group + '/' + name));
    const size_t parent = group.rfind('/');
    if (parent == std::string::npos) return;
    group.resize(parent);
  }
}

int cgroup_v2_cores() {
  int cores = INT_MAX;
  for_each_cgroup_file("cpu.max", [&](const std::string& limit) {
    cores = std::min(cores, cores_in_quota(leading_number(limit), leading_number(limit.substr(limit.find(' ') + 1))));
  });
  return cores;
}

uint64_t cgroup_memory() {
  uint64_t bytes = UINT64_MAX;
  const auto lower = [&](const std::string& limit) {
    if (const int64_t number = leading_number(limit); number > 0)
      bytes = std::min(bytes, static_cast<uint64_t>(number));
  };
  lower(read_small_file("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
  for_each_cgroup_file("memory.max", lower);
  return bytes;
}

}  // namespace
#endif

int available_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
  cores = std::min({cores, cgroup_v1_cores(), cgroup_v2_cores()});
#endif
  return std::max(cores, 1);
}

uint64_t available_memory() {
#ifdef __linux__
  struct sysinfo machine = {};
  if (sysinfo(&machine) != 0) return cgroup_memory();
  const uint64_t memory = std::min(uint64_t{machine.totalram} * machine.mem_unit, cgroup_memory());
  rlimit own = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &own);
  return std::min<uint64_t>(memory + uint64_t{machine.totalswap} * machine.mem_unit, own.rlim_cur);
#elif defined(_WIN32)
  MEMORYSTATUSEX machine = {sizeof machine};
  if (GlobalMemoryStatusEx(&machine) == 0) return UINT64_MAX;
  return std::min(std::max(machine.ullTotalPhys, machine.ullTotalPageFile), machine.ullTotalVirtual);
#else
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
#endif
}

}  // namespace oarlock
