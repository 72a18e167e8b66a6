// From a user's paths to the files that they name.
#pragma once

#include <iskra/input_format.h>

#include <string>
#include <vector>

#include "storage/fs/file_version.h"

namespace iskra::detail {

// An input as the driver found it when its RDD was defined.
struct Listing {
  // Where one of the user's paths starts: the folder that it names, the folder of the file that it
  // names, or the folder in which its first wildcard stands.
  struct Root {
    std::string folder;
    bool is_whole = false;  // The path names this folder, and so all of its files.
  };

  std::vector<FileInfo> files;
  std::vector<FileVersion> versions;  // One for each file.
  std::vector<Root> roots;
};

// Lists a comma-separated list of files, folders and patterns. Throws IoError if one of them names
// nothing, or leads into a folder whose files are not its data: an unfinished save, or a table
// that is read by its log.
Listing list_input(const std::string& paths);

}  // namespace iskra::detail
