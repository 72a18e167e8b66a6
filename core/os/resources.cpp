// Reads this process's limits from its CPU affinity, its cgroups and /proc.
#include "core/os/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/os/cgroup.h"

namespace iskra::detail {
namespace {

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
  const std::uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                  ? CPU_COUNT(&allowed)
                                  : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int>(std::min(cores, read_cgroup_limits().cores));
}

std::uint64_t available_memory() {
  const auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(bytes, read_cgroup_limits().memory);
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
