// Reads this process's limits from its CPU affinity and from cgroups, version 2 or version 1.
#include "core/os/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

namespace iskra::detail {
namespace {

// The leading numbers of a cgroup file. A missing file, "max" and -1 all give none.
std::vector<std::uint64_t> limits_in(const std::string& name) {
  std::vector<std::uint64_t> limits;
  std::ifstream file("/sys/fs/cgroup/" + name);
  for (std::int64_t value = 0; file >> value && value > 0;) limits.push_back(value);
  return limits;
}

std::uint64_t number_after(std::string_view label, const char* path) {
  std::ifstream file(path);
  std::string word;
  while (file >> word && word != label) continue;
  std::uint64_t number = 0;
  file >> number;
  return number;
}

std::uint64_t bytes_in_status(std::string_view label) {
  return number_after(label, "/proc/self/status") << 10;
}

}  // namespace

int available_cores() {
  cpu_set_t allowed;
  std::uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : sysconf(_SC_NPROCESSORS_ONLN);
  std::vector<std::uint64_t> quota = limits_in("cpu.max");
  if (quota.empty()) {
    quota = limits_in("cpu/cpu.cfs_quota_us");
    for (const std::uint64_t period : limits_in("cpu/cpu.cfs_period_us")) quota.push_back(period);
  }
  if (quota.size() == 2) cores = std::min(cores, (quota[0] + quota[1] - 1) / quota[1]);
  return static_cast<int>(cores);
}

std::uint64_t available_memory() {
  auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const char* name : {"memory.max", "memory/memory.limit_in_bytes"}) {
    for (const std::uint64_t limit : limits_in(name)) bytes = std::min(bytes, limit);
  }
  return bytes;
}

// This reads /proc and not getrusage, whose peak also counts the program that ran here before exec.
std::uint64_t peak_memory() { return bytes_in_status("VmHWM:"); }

std::uint64_t anonymous_memory() { return bytes_in_status("RssAnon:"); }

std::uint64_t out_of_memory_kills() { return number_after("oom_kill", "/proc/vmstat"); }

std::size_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace iskra::detail
