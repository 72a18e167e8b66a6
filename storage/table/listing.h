// Turns the paths that a user gives to text_file and the other sources into a list of files.
//
// The driver lists an input once, when its RDD is defined, and notes the version of each file.
// Tasks compare those versions (see listed_input.h), so every job on the RDD reads the same bytes
// or fails.
#pragma once

#include <iskra/input_format.h>

#include <string>
#include <vector>

#include "storage/fs/file_version.h"
#include "storage/table/query.h"

namespace iskra::detail {

// An input as the driver found it when its RDD was defined. It is a plain value.
struct Listing {
  // The folder in which one of the user's paths starts. check_overwrite() uses it to tell whether a
  // save would delete this input. For example:
  //
  //   path             folder   is_whole
  //   /data            /data    true
  //   /data/a.txt      /data    false
  //   /data/*/a.txt    /data    false
  struct Root {
    std::string folder;
    bool is_whole = false;  // Whether the path names the folder itself, and so all of its files.
  };

  std::vector<FileInfo> files;        // In the order of the paths, and by name within each.
  std::vector<FileVersion> versions;  // versions[i] is the version of files[i].
  std::vector<Root> roots;            // One for each of the user's paths.
  std::vector<GivenValues> given{};   // For a table, given[i] belongs to files[i].
  bool has_skipped_folders = false;   // Whether `where` has left out any partition.
  // For a table, how much of the path of files[i] the user's path or pattern has named.
  std::vector<std::size_t> named_lengths{};
};

// Lists a comma-separated list of files, folders and glob patterns. A folder stands for the files
// directly in it, apart from hidden ones. Any thread may call this.
//
// Throws IoError if a path matches nothing, or if it leads into a folder whose files cannot simply
// be read: that of an unfinished save, or a table such as Delta's, where only a log tells which
// files are current.
//
// In a retry, it leaves out the files that an earlier attempt has added with a save that this
// attempt has yet to reach, and throws if such a save has replaced any
// (storage/commit/save_history.h).
Listing list_input(const std::string& paths);

// Like list_input, for a table. A folder also stands for its partition folders, at any depth. Those
// in which no row can pass the query's `where` are left out, and not even listed.
Listing list_table(const std::string& paths, const TableQuery& query);

// Whether a file or a folder is at the path, for a program that saves there only if none is. What
// an earlier attempt of the job has staged there, or made with that very save, does not count.
bool is_taken(const std::string& path);

}  // namespace iskra::detail
