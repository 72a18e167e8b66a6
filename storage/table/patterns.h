// Glob patterns for input paths, with *, ?, [a-z], {a,b} and **. They mean the same on every file
// system.
#pragma once

#include <map>

#include "storage/fs/file_system.h"

namespace iskra::detail {

// Remembers what folders hold, so that a store is asked about each only once. One thread uses it.
class FolderCache {
 public:
  // Tells by a folder's name whether anything in it is wanted.
  using Filter = std::function<bool(std::string_view name)>;

  explicit FolderCache(const FileSystem& files, Filter filter = {})
      : files_(files), filter_(std::move(filter)) {}

  [[nodiscard]] const FileSystem& files() const { return files_; }

  // Lists those of these folders that are not known yet, several at once on a store.
  void load(const std::vector<Entry>& folders);

  // All that lies directly in a folder, hidden or not, in order of name.
  const std::vector<Entry>& children(const std::string& folder);

  // Removes the folders that the filter rejects, so that they are never listed.
  void remove_unwanted(std::vector<Entry>& entries);
  [[nodiscard]] bool has_removed_any() const { return has_removed_any_; }

  // What each folder that has been listed held then.
  [[nodiscard]] const std::map<std::string, std::vector<Entry>>& known() const { return known_; }

 private:
  const FileSystem& files_;
  Filter filter_;
  bool has_removed_any_ = false;
  std::map<std::string, std::vector<Entry>> known_;
};

// The characters that make a path a pattern.
inline constexpr const char* kPatternMarks = "*?[{\\";

// Returns the folders in `level`, and all the folders below them that are neither hidden nor
// unwanted. A folder that can be reached through several links is entered only once.
std::vector<Entry> folders_at_any_depth(FolderCache& folders, std::vector<Entry> level);

// The files and folders that match a user's pattern and are not hidden, in order of name.
std::vector<Entry> match_pattern(FolderCache& folders, const std::string& pattern);

// The resolved folder in which the pattern's first wildcard or brace stands.
std::string pattern_root(const FileSystem& files, const std::string& pattern);

}  // namespace iskra::detail
