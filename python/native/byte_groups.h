// Groups the records of a Python shuffle by their keys' hashes, in the engine's aggregator.
#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail::python {

// A hash, and whether more of its records follow in the next frame.
using GroupHead = std::pair<std::uint64_t, bool>;

// Takes frames of HashedRecords. It gives frames in which each group is a GroupHead, a count, and
// that many records as strings. A group that would not fit in the slot's memory comes in several
// frames, each with a head of its own. Only the task's thread may use the stream.
StreamPtr group_by_hash(const Compute& compute, StreamPtr frames);

}  // namespace iskra::detail::python
