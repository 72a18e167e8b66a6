// Decides how a join whose two sides are shuffles runs: which side each partition holds in memory,
// and which partitions are so skewed that several tasks should share them. It is pure.
//
// Both choices can change the order of rows, and so the last bits of a sum. They therefore follow
// only from the bytes that the map side wrote, before compression, and from its number of
// partitions: never from the slots, the clock or the way in which map partitions were packed.
#pragma once

#include "driver/scheduler/jobs/stage.h"
#include "driver/scheduler/outputs/output_tracker.h"

namespace iskra::detail::scheduling {

// Whether this partition of the node is that of a join which holds its left side.
bool holds_left(const Plan& plan, const PlanNode& node, int partition,
                const OutputTracker& outputs);

// Returns the join at the start of the stage, if all that follows it works record by record, and so
// gives the same rows for the pieces of a partition as for the whole. Otherwise returns null. The
// answer for a map stage can change from job to job, when an RDD of it is cached or checkpointed.
const PlanNode* splittable_join(const Stage& stage);

// Returns the pieces into which to split a stage that has not run yet, or null if no partition of
// it is skewed. A piece reads all of the side that the join holds, and a run of the other's map
// outputs.
PieceList plan_pieces(const Stage& stage, const OutputTracker& outputs);

// Pieces are cut only between groups of this many map partitions. No map output of a stage that
// feeds a join spans two groups.
int map_group_size(int map_partitions);
bool feeds_join(const Stage& stage);

// Says in words what has been chosen for the stage's joins. It is empty if they run as written.
std::vector<std::string> describe_joins(const Stage& stage, const OutputTracker& outputs);

}  // namespace iskra::detail::scheduling
