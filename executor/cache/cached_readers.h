// A task's input from the cache, as frames. A block that cannot be read ends the task as a fetch
// failure, so that the driver has it computed again.
#pragma once

#include "executor/task_attempt.h"

namespace iskra::detail {

StreamPtr read_cached(TaskAttempt& task, BlockId id, const BlockPtr& block);

// Null if the peer no longer has it.
StreamPtr fetch_cached(TaskAttempt& task, BlockId id, const wire::Peer& peer);

}  // namespace iskra::detail
