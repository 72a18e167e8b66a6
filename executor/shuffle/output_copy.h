// Copies of map outputs in the resume folder, on a volume or a store. They outlive their executor
// and their driver. No reducer reads one: a task first restores it as an ordinary map output.
// These functions run on a task's thread, and call `check` often, which may throw.
#pragma once

#include <functional>

#include "core/protocol.pb.h"
#include "executor/blocks/spillable_file.h"

namespace iskra::detail {

// Copies the finished output of the launch's attempt, and describes the copy. Throws IoError.
wire::OutputCopy copy_output(const wire::Launch& launch, const std::shared_ptr<SpillableFile>& file,
                             const std::function<void()>& check);

// Fills and finishes `file` from the copy that the launch names. Throws IoError if that copy is
// missing, or is not what was written.
void restore_output(const wire::Launch& launch, SpillableFile& file,
                    const std::function<void()>& check);

}  // namespace iskra::detail
