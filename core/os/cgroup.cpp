// Finds the process's cgroups in /proc/self/cgroup, and reads their files under /sys/fs/cgroup.
#include "core/os/cgroup.h"

#include <algorithm>
#include <fstream>
#include <vector>

namespace iskra::detail {
namespace {

// The leading numbers of cgroup files, in order. A missing file, "max" and -1 all give none.
std::vector<std::uint64_t> numbers_in(std::initializer_list<std::string> paths) {
  std::vector<std::uint64_t> numbers;
  for (const std::string& path : paths) {
    std::ifstream file(path);
    for (std::int64_t value = 0; file >> value && value > 0;) numbers.push_back(value);
  }
  return numbers;
}

// A folder has the files of only one version, so the names of both can be tried.
void tighten(CgroupLimits& limits, const std::string& folder) {
  for (const std::uint64_t bytes :
       numbers_in({folder + "/memory.max", folder + "/memory.limit_in_bytes"})) {
    limits.memory = std::min(limits.memory, bytes);
  }
  const std::vector<std::uint64_t> quota = numbers_in(
      {folder + "/cpu.max", folder + "/cpu.cfs_quota_us", folder + "/cpu.cfs_period_us"});
  if (quota.size() != 2) return;
  const std::uint64_t period = quota[1];
  limits.cores = std::min(limits.cores, (quota[0] + period - 1) / period);
}

// The path of this process's cgroup in the hierarchy of `controller`, which is empty for version 2.
// Each line of the file is NUMBER:CONTROLLER,CONTROLLER:PATH.
std::string own_path(const std::string& root, const std::string& controller) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(file, number, ':') &&
                                              std::getline(file, controllers, ':') &&
                                              std::getline(file, path);) {
    if (("," + controllers + ",").find("," + controller + ",") != std::string::npos) return path;
  }
  return "";
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  for (const char* controller : {"", "memory", "cpu"}) {
    const std::string mount = root + "/sys/fs/cgroup/" + controller;
    tighten(limits, mount);
    // In version 1 a container has its own cgroup mounted as the root, and is still told the node's
    // path for it. No folder on that path exists then.
    for (std::string path = own_path(root, controller); path.size() > 1 && path.starts_with('/');
         path.resize(path.rfind('/'))) {
      tighten(limits, mount + path);
    }
  }
  return limits;
}

}  // namespace iskra::detail
