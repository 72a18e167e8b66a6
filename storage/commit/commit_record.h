// The file that a save writes on a store before it changes its destination. It says which parts
// make up the output, so that a commit that is cut off can be finished. docs/storage.md has its
// format.
#pragma once

#include "storage/fs/file_system.h"

namespace iskra::detail {

struct CommitRecord {
  // The record's file name, in the staging folder of the save that commits.
  static constexpr const char* kName = "_commit.json";

  // Throws IoError, which names `path`, for text that is no record or that a later release wrote.
  static CommitRecord parse(std::string_view text, const std::string& path);
  [[nodiscard]] std::string text() const;

  std::string token;  // The name of the folder in _temporary that has the staged files.
  SaveMode mode = SaveMode::kErrorIfExists;
  std::vector<StagedPart> parts;
};

}  // namespace iskra::detail
