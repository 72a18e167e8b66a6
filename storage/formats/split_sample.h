// Reads a sample of a split of lines without reading the rest; see detail/engine/thinning.h.
#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail {

// Returns what `read` gives for the task's split. If the task wants a sample of this node and the
// split is large and not compressed, `read` gets small ranges of it instead, one after another.
StreamPtr read_split_or_sample(const Compute& compute, Operator read);

}  // namespace iskra::detail
