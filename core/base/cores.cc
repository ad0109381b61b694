#include "core/base/cores.h"

#include <algorithm>
#include <thread>

#ifdef __linux__
#include <sched.h>

#include <array>
#include <charconv>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <string>

#include "core/base/checked.h"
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

// The tightest quota from this process's group up to the root.
int cgroup_v2_cores() {
  const std::string groups = "\n" + read_small_file("/proc/self/cgroup");
  const size_t line = groups.find("\n0::");
  if (line == std::string::npos) return INT_MAX;
  std::string group = groups.substr(line + 4, groups.find('\n', line + 4) - (line + 4));
  int cores = INT_MAX;
  while (true) {
    const std::string limit = read_small_file("/sys/fs/cgroup" + group + "/cpu.max");
    cores = std::min(cores, cores_in_quota(leading_number(limit), leading_number(limit.substr(limit.find(' ') + 1))));
    const size_t parent = group.rfind('/');
    if (parent == std::string::npos) return cores;
    group.resize(parent);
  }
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

}  // namespace oarlock
