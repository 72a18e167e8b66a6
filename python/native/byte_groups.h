#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail::python {

// Groups frames of HashedRecords by hash, and spills like any grouping. A frame of the result holds
// whole groups: each is its hash, a count, and that many records as strings.
StreamPtr group_by_hash(const Compute& compute, StreamPtr frames);

}  // namespace iskra::detail::python
