// What a staging folder holds at one moment. An attempt that takes up the parts of an earlier one
// checks them against this. It is a plain value.
#pragma once

#include <map>

#include "storage/fs/file_system.h"

namespace iskra::detail {

class StagedParts {
 public:
  StagedParts() = default;
  // Looks at the staging folder of a save into `destination`, and at the uploads pending there.
  StagedParts(const FileSystem& files, const std::string& destination,
              const std::string& staging_folder);

  // Whether the part is there, at the size that its task has reported.
  [[nodiscard]] bool holds(const StagedPart& part) const;

 private:
  std::map<std::string, std::int64_t> sizes_;  // By the files' names.
  std::set<std::string> uploads_;              // Their ids.
  bool is_remote_ = false;
};

}  // namespace iskra::detail
