// Lets a Python join stream its large side past its small one, so that it need not spill.
//
// Only Python can tell whether two keys are equal, so a join is a grouping by hash (byte_groups.h).
// If the side that the planner holds is small, the other side is cut into parts that fit the table,
// and each part is grouped with all of the held side. The cuts follow from the records alone.
#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail::python {

// Returns frames as group_by_hash does, in which a hash may come once for each part. The node's two
// dependencies are the join's sides. Returns null if the join must group both sides whole: because
// the held side is large, is not shuffled, or has to give its unmatched records.
StreamPtr group_join_in_parts(const Compute& compute, bool keeps_left, bool keeps_right);

}  // namespace iskra::detail::python
