// Decides which partitions each task of a stage computes. The StageGraph asks when the stage
// becomes runnable, because only then is the size of its input known. It is pure.
//
// A stage with many small partitions gets tasks of several, which saves the cost of each task and,
// since a map task writes one output for all of its partitions, that of each tiny shuffle block.
// How partitions are packed changes no row and no order, so it may follow the slots and even the
// clock: an attempt stops after kTimeSlice, and the rest of its task is cut into shorter ones. That
// keeps partitions that are small but slow from holding up a stage, or from being lost together.
#pragma once

#include <functional>
#include <span>

#include "driver/scheduler/jobs/stage.h"
#include "driver/scheduler/outputs/output_tracker.h"

namespace iskra::detail::scheduling {

inline constexpr Time kTimeSlice = std::chrono::seconds(1);

// Returns tasks that cover each of the `missing` partitions exactly once, and no other partition.
// `missing` is in ascending order. It leaves out partitions that were given a task before, so a
// choice is made once and holds when output is lost. `slots` is how many there are now, or zero if
// every partition is to have a task of its own.
std::vector<TaskSpec> plan_tasks(const Stage& stage, std::span<const PartitionIndex> missing,
                                 const OutputTracker& outputs, int slots);

// Moves the tasks that read far more than the others to the front, the largest first, so that the
// stage does not end with one of them running alone.
void put_largest_first(const Stage& stage, std::vector<TaskId>& tasks, const OutputTracker& outputs,
                       int slots);

// Tests give the scheduler other rules in place of plan_tasks.
using TaskPlanner = std::function<decltype(plan_tasks)>;

}  // namespace iskra::detail::scheduling
