// Writes the files of a checkpoint, or finds those that an earlier run has written.
#pragma once

#include "driver/rdd/lineage.h"
#include "driver/session.h"

namespace iskra::detail {

struct CheckpointFiles {
  std::string folder;
  Fingerprint version{};  // Stands for the files as they are now, if there is a journal.
};

using WriteCheckpoint = std::function<std::vector<std::string>(const Staging&, Session::JobKind)>;

// Saves the node's checkpoint with the job that `write` runs, and throws what that throws.
CheckpointFiles save_checkpoint_files(const Node& node, const WriteCheckpoint& write);

}  // namespace iskra::detail
