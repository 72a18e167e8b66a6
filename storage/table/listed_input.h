// Opens input files in tasks, and makes sure that they are the versions that the driver listed (see
// listing.h). Call these on the task's own thread.
#pragma once

#include <iskra/input_format.h>

#include "storage/fs/file_system.h"
#include "storage/table/query.h"

namespace iskra::detail {

// What the driver gives a task to read. It has no version if a user's input format has made a split
// of a file that was not listed.
struct ListedSplit {
  FileSplit split;
  std::optional<FileVersion> version;
  GivenValues given{};  // Only a table's files have any.
};
ISKRA_RECORD(ListedSplit, split, version, given)

// One file of a partition of whole files.
using ListedFile = std::pair<std::string, FileVersion>;

// Opens a file, and throws IoError unless it is still the `listed` version. Each later read throws
// too if the file has changed since it was opened.
std::unique_ptr<ReadableFile> open_listed(const Compute& compute, const std::string& path,
                                          const std::optional<FileVersion>& listed);

// Opens a file for a user's input format, which knows only a path. A read throws IoError if the
// file has changed since it was opened. If the file is that of the task's own split, it must also
// be the version that was listed.
std::unique_ptr<ReadableFile> open_for_format(const std::string& path);

}  // namespace iskra::detail
