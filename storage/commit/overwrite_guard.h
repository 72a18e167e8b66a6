// Keeps a job from deleting more than its own input when it overwrites a folder that it reads from.
#pragma once

#include "storage/table/listing.h"

namespace iskra::detail {

// The driver calls this before an overwrite, and again before its commit. A job may overwrite a
// folder that holds none of its input, or one that it reads completely. Throws IoError if the job
// reads only a part of `destination`, which is the path as the user gave it.
//
// `has_saved_there` says that this application has saved into the destination before. Files that
// the listing lacks may then be the application's own, and are no reason to refuse.
void check_overwrite(const std::string& destination, const std::vector<const Listing*>& inputs,
                     bool has_saved_there);

// The same rule for SaveMode::kOverwritePartitions, and for each partition by itself. `replaced`
// are the files that the save is about to remove, as paths from the resolved `table`.
void check_replaced_partitions(const std::string& table, const std::vector<std::string>& replaced,
                               const std::vector<const Listing*>& inputs);

}  // namespace iskra::detail
