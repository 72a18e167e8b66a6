// Glob patterns for input paths, with *, ?, [a-z], {a,b} and **. They mean the same on every file
// system.
#pragma once

#include <map>

#include "storage/fs/file_system.h"

namespace iskra::detail {

// Remembers what folders hold, so that a store is asked about each only once. One thread uses it.
class FolderCache {
 public:
  explicit FolderCache(const FileSystem& files) : files_(files) {}

  [[nodiscard]] const FileSystem& files() const { return files_; }

  // Lists those of these folders that are not known yet, several at once on a store.
  void load(const std::vector<Entry>& folders);

  // All that lies directly in a folder, hidden or not, in order of name.
  const std::vector<Entry>& children(const std::string& folder);

 private:
  const FileSystem& files_;
  std::map<std::string, std::vector<Entry>> known_;
};

// The characters that make a path a pattern.
inline constexpr const char* kPatternMarks = "*?[{\\";

// Returns the folders in `level`, and all the folders below them that are not hidden. As in Spark,
// a name such as _day=1 is a partition, and not hidden. A folder that can be reached through
// several links is entered only once.
std::vector<Entry> folders_at_any_depth(FolderCache& folders, std::vector<Entry> level);

// The files and folders that match a user's pattern and are not hidden, in order of name.
std::vector<Entry> match_pattern(FolderCache& folders, const std::string& pattern);

// The resolved folder in which the pattern's first wildcard or brace stands.
std::string pattern_root(const FileSystem& files, const std::string& pattern);

}  // namespace iskra::detail
