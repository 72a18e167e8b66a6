// The file that a save writes before it changes its destination in several steps. It says which
// parts make up the output, so that a commit that is cut off can be finished or undone.
// docs/storage.md has its format.
#pragma once

#include "storage/fs/file_system.h"

namespace iskra::detail {

struct CommitRecord {
  // The record's file name, in the staging folder of the save that commits.
  static constexpr const char* kName = "_commit.json";

  // Throws IoError, which names `path`, for text that is no record or that a later release wrote.
  static CommitRecord parse(std::string_view text, const std::string& path);
  [[nodiscard]] std::string text() const;

  std::string token;  // The name of the save's own folder, which has the staged files.
  SaveMode mode = SaveMode::kErrorIfExists;  // It is kAppend for every update.
  std::vector<StagedPart> parts;

  // Only an update has these two: the old files that its parts replace, and whether the table had
  // _SUCCESS before.
  std::vector<std::string> replaced{};
  bool had_success_mark = false;

  std::string receipt{};  // The name of the save's receipt (receipts.h), or empty if it has none.
};

}  // namespace iskra::detail
