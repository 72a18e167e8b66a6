// A rule for tests that packs even the few partitions that plan_tasks would leave apart.
#pragma once

#include "driver/scheduler/jobs/task_planner.h"

namespace iskra::test {

// Returns tasks of up to `most` consecutive partitions each. A piece stays by itself.
inline std::vector<detail::scheduling::TaskSpec> pack_partitions(
    const detail::scheduling::Stage& stage,
    std::span<const detail::scheduling::PartitionIndex> missing, int most) {
  std::vector<detail::scheduling::TaskSpec> tasks;
  for (const auto partition : missing) {
    if (!tasks.empty() && tasks.back().count < most && !stage.maps_of(partition) &&
        !stage.maps_of(tasks.back().first) &&
        detail::raw(tasks.back().first) + tasks.back().count == detail::raw(partition)) {
      ++tasks.back().count;
    } else {
      tasks.push_back({partition, 1});
    }
  }
  return tasks;
}

}  // namespace iskra::test
