// Decides what each task of a stage computes. The StageGraph asks when the stage becomes runnable,
// because only then is the size of its input known. Any thread may call it.
#pragma once

#include <functional>
#include <span>

#include "driver/scheduler/jobs/stage.h"
#include "driver/scheduler/outputs/output_tracker.h"

namespace iskra::detail::scheduling {

// Returns tasks that cover each of the `missing` partitions exactly once, and no other partition.
// `missing` is in ascending order. It leaves out partitions that were given a task before, so a
// choice is made once and holds when output is lost.
//
// The map side's sizes are in ShuffleState::partition_bytes, which `outputs` has for each shuffle
// in shuffles_read(stage.plan(), stage.end()). The function must stay pure: no clock, randomness or
// state of its own may reach its answer.
//
// It gives every partition a task of its own.
std::vector<TaskSpec> plan_tasks(const Stage& stage, std::span<const PartitionIndex> missing,
                                 const OutputTracker& outputs);

// Tests give the scheduler other rules in place of plan_tasks.
using TaskPlanner = std::function<decltype(plan_tasks)>;

}  // namespace iskra::detail::scheduling
