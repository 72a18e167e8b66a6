// Opening an input file in a task, as the version that the driver listed.
#pragma once

#include <iskra/input_format.h>

#include "storage/fs/file_system.h"

namespace iskra::detail {

// What the driver gives a task to read. A user's format may name a file that was not listed.
struct ListedSplit {
  FileSplit split;
  std::optional<FileVersion> version;
};
ISKRA_RECORD(ListedSplit, split, version)

// One file of a partition of whole files.
using ListedFile = std::pair<std::string, FileVersion>;

// Throws IoError unless the file is still the `listed` one. So does each read that follows.
std::unique_ptr<ReadableFile> open_listed(const Compute& compute, const std::string& path,
                                          const std::optional<FileVersion>& listed);

// For a user's format, which knows only a path. The file must stay as it is while it is read. If
// it is that of a split of this thread's task, it must also be the one that was listed.
std::unique_ptr<ReadableFile> open_for_format(const std::string& path);

}  // namespace iskra::detail
