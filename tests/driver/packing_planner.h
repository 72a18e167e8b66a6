// A rule for tests that gives a task several partitions, which plan_tasks never does.
#pragma once

#include "driver/scheduler/jobs/task_planner.h"

namespace iskra::test {

// Returns tasks of up to `most` consecutive partitions each.
inline std::vector<detail::scheduling::TaskSpec> pack_partitions(
    std::span<const detail::scheduling::PartitionIndex> missing, int most) {
  std::vector<detail::scheduling::TaskSpec> tasks;
  for (const auto partition : missing) {
    if (!tasks.empty() && tasks.back().count < most &&
        detail::raw(tasks.back().first) + tasks.back().count == detail::raw(partition)) {
      ++tasks.back().count;
    } else {
      tasks.push_back({partition, 1});
    }
  }
  return tasks;
}

}  // namespace iskra::test
