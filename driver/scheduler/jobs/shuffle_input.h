// What the map side's counts say of a stage's input, for the listeners: whether it is skewed, and
// how many rows a task has read. These functions are pure, and decide nothing about what runs.
#pragma once

#include "driver/scheduler/outputs/output_tracker.h"
#include "driver/scheduler/tasks/attempt_tracker.h"

namespace iskra::detail::scheduling {

// Returns the most skewed partition of a shuffle that one of these tasks is going to read.
//
// The partitions of one shuffle are compared with each other, and not the stage's tasks. Those may
// differ for harmless reasons, as when some read a cache, or another side of a union. Empty
// partitions are left out, since a few even keys leave many empty. A partition that is split counts
// with the size of one piece.
std::optional<SkewFound> find_skew(const Stage& stage, const std::vector<TaskId>& tasks,
                                   const OutputTracker& outputs);

// Fills in the rows that a live attempt has read from shuffles, and written to one. The first piece
// of a split partition counts the rows of all its pieces.
void count_shuffled_rows(const Attempt& attempt, const TaskSuccess& success,
                         const OutputTracker& outputs, TaskMetrics& metrics);

}  // namespace iskra::detail::scheduling
