// The executor's half of grouping Python records by key. Only Python can tell whether two keys are
// equal, so the engine groups by the key's hash, and the worker then separates the keys that share
// a hash (KeysOfHash in keyed.cpp).
#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail::python {

// Groups frames of HashedRecords by hash, and spills like any other grouping. A frame of the result
// holds whole groups: each is its hash, a count, and that many records as strings. Only the task's
// thread may use the stream.
StreamPtr group_by_hash(const Compute& compute, StreamPtr frames);

}  // namespace iskra::detail::python
