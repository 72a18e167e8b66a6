// Saving to local and mounted paths. An output is staged in a hidden folder beside its destination,
// and appears by one rename. Every failure is an IoError.
#pragma once

#include "storage/fs/file_system.h"

namespace iskra::detail {

// Begins a save on the driver: checks the destination, and creates the staging folder.
std::unique_ptr<StagedOutput> stage_local_output(const std::string& path, SaveMode mode, Sync sync,
                                                 const SaveIdentity& identity);

// The canonical path of the folder that a save to `path` makes or changes, whether or not it
// exists.
std::string local_place_of(const std::string& path);

// Creates a file. If `path` lies in the staging folder of a save with Sync::kOn, closing the file
// syncs it to the disk.
std::unique_ptr<PartFile> create_local_part(const std::string& path);

// The name that a staging folder must have for that. A task is given only the folder to write into,
// so that folder's name tells it whether to sync.
const char* attempts_folder_name(Sync sync);

// Makes the names in a folder survive a power cut.
void sync_folder(const std::string& path);

// Creates empty files in `folder`, where they may exist already. If the folder is missing, it is
// made with the access rights of `model`.
void create_empty_files(const std::string& folder, const std::vector<std::string>& names,
                        const std::string& model, Sync sync);

// Renames a file or a folder.
void move_file(const std::string& from, const std::string& to);

}  // namespace iskra::detail
