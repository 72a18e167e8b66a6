// How an input file is told from one that has taken its place, or from itself after a write.
#pragma once

#include <iskra/record.h>

#include <cstdint>
#include <string>

namespace iskra::detail {

// What one look at a file found.
struct FileVersion {
  std::int64_t size = 0;
  // A disk's modification time and inode, or a store's ETag or generation.
  std::string tag{};
  // The mount through which a disk's file was seen, and 0 for a store. Equal copies of a file on
  // two nodes have different tags, so tags are compared only if their mounts are equal.
  std::uint64_t mount = 0;
};
ISKRA_RECORD(FileVersion, size, tag, mount)

// Throws an IoError that names the file, if the two looks cannot have seen the same content.
// `since` describes the first look, as in "its RDD was defined".
void check_same_version(const std::string& path, const FileVersion& before, const FileVersion& now,
                        std::string_view since);

}  // namespace iskra::detail
