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
#include "core/base/text.h"
#elif defined(_WIN32)
#include <windows.h>

#include <bit>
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

// Shows `visit` each cgroup folder from this process's own up to the root. The controller of version 2 is "".
void for_each_cgroup(const std::string& controller, FunctionRef<void(const std::string& folder)> visit) {
  const std::string lines = read_small_file("/proc/self/cgroup");
  std::string group;
  // Each line is NUMBER:CONTROLLER,CONTROLLER:GROUP.
  for (size_t start = 0, end = 0; (end = lines.find('\n', start)) != std::string::npos; start = end + 1) {
    const size_t first = lines.find(':', start) + 1;
    const size_t last = lines.find(':', first);
    if (last >= end) continue;
    const std::string controllers = ',' + lines.substr(first, last - first) + ',';
    if (controllers.find(',' + controller + ',') != std::string::npos) group = lines.substr(last + 1, end - last - 1);
  }
  while (true) {
    visit(concat("/sys/fs/cgroup/", controller, group, '/'));
    const size_t parent = group.rfind('/');
    if (parent == std::string::npos) return;
    group.resize(parent);
  }
}

int cgroup_cores() {
  int cores = INT_MAX;
  for_each_cgroup("cpu", [&](const std::string& folder) {
    const int64_t quota = leading_number(read_small_file(folder + "cpu.cfs_quota_us"));
    if (quota <= 0) return;
    cores = std::min(cores, cores_in_quota(quota, leading_number(read_small_file(folder + "cpu.cfs_period_us"))));
  });
  for_each_cgroup("", [&](const std::string& folder) {
    const std::string limit = read_small_file(folder + "cpu.max");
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
  for_each_cgroup("memory",
                  [&](const std::string& folder) { lower(read_small_file(folder + "memory.limit_in_bytes")); });
  for_each_cgroup("", [&](const std::string& folder) { lower(read_small_file(folder + "memory.max")); });
  return bytes;
}

}  // namespace
#endif

int available_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
  cores = std::min(cores, cgroup_cores());
#elif defined(_WIN32)
  // A mask covers one group of processors, so it says something only if it leaves some of them out.
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) != 0 && allowed != all)
    cores = std::popcount(allowed);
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
