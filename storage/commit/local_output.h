// Saving to local and mounted paths. An output is staged in a hidden folder beside its destination,
// and appears by one rename. Every failure is an IoError.
#pragma once

#include "storage/fs/file_system.h"

namespace iskra::detail {

// Begins a save on the driver: checks the destination, and creates the staging folder.
std::unique_ptr<StagedOutput> stage_local_output(const std::string& path, SaveMode mode, Sync sync);

// Creates a file. If `path` lies in the staging folder of a save with Sync::kOn, closing the file
// syncs it to the disk.
std::unique_ptr<PartFile> create_local_part(const std::string& path);

}  // namespace iskra::detail
