// The limits that this process's cgroups set, in version 2 or version 1. Any thread may call this.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace iskra::detail {

struct CgroupLimits {
  static constexpr std::uint64_t kNone = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t memory = kNone;  // In bytes.
  std::uint64_t cores = kNone;   // The quota, rounded up.
};

// Returns the tightest limits of the process's own cgroup and of all the visible ones above it.
// Most containers see their own cgroup as the root. A privileged one sees the node's whole tree, as
// does a process outside any container. `root` is put in front of /proc and /sys, for tests.
CgroupLimits read_cgroup_limits(const std::string& root = "");

}  // namespace iskra::detail
