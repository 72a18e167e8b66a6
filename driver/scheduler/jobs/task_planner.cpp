#include "driver/scheduler/jobs/task_planner.h"

namespace iskra::detail::scheduling {

std::vector<TaskSpec> plan_tasks(const Stage& /*stage*/, std::span<const PartitionIndex> missing,
                                 const OutputTracker& /*outputs*/) {
  std::vector<TaskSpec> tasks;
  tasks.reserve(missing.size());
  for (const PartitionIndex partition : missing) tasks.push_back({.first = partition, .count = 1});
  return tasks;
}

}  // namespace iskra::detail::scheduling
