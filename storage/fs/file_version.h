// Detects that an input file has been changed or replaced. All attempts of a task must read the
// same bytes, so the driver notes each file's version when it lists an input, and tasks compare it.
#pragma once

#include <iskra/record.h>

#include <cstdint>
#include <string>

namespace iskra::detail {

// A file's identity at one moment.
struct FileVersion {
  std::int64_t size = 0;
  // On a disk or HDFS, the modification time and the inode. On an object store, the ETag or the
  // generation.
  std::string tag{};
  // The mount through which a disk's file was seen, and 0 for a store. Equal copies of a file on
  // two nodes have different tags, so tags are compared only if their mounts are equal.
  std::uint64_t mount = 0;
};
ISKRA_RECORD(FileVersion, size, tag, mount)

// Throws an IoError that names the file if the two versions show that it has changed. `since` tells
// the user when `before` was taken, as in "its RDD was defined".
void check_same_version(const std::string& path, const FileVersion& before, const FileVersion& now,
                        std::string_view since);

}  // namespace iskra::detail
