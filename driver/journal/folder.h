// The folder of one application's journal, on a volume or a store:
//
//   lock              Locked by the live run, on a volume.
//   token/TOKEN       An empty file, whose name stands for the application in receipts.
//   runs/RUN-TOKEN    The live run's claim; see claim.h.
//   log/RUN-NUMBER    The segments; see segment.h.
//   maps/ATTEMPT      The copies of map outputs, which executors write.
//
// Any thread may call it. Its calls throw IoError.
#pragma once

#include "storage/fs/file_system.h"

namespace iskra::detail {

class JournalFolder {
 public:
  static constexpr std::string_view kToken = "token";
  static constexpr std::string_view kRuns = "runs";
  static constexpr std::string_view kLog = "log";
  static constexpr std::string_view kMaps = "maps";

  // Makes the folder `name` in `parent`, unless it exists. One that `is_private` is open only to
  // this user, and is refused if it is another's.
  JournalFolder(const std::string& parent, const std::string& name, bool is_private);

  [[nodiscard]] const FileSystem& files() const { return files_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path_of(std::string_view part, std::string_view name) const {
    return child_path(child_path(path_, part), name);
  }

  // The names of the files in one of the parts above, in order.
  [[nodiscard]] std::vector<std::string> names_in(std::string_view part) const;

  // Returns the token, which the first call for a folder draws. The caller must hold the claim.
  [[nodiscard]] std::string token() const;

  // Creates or replaces a file, which appears whole.
  void write(std::string_view part, const std::string& name, std::string_view bytes) const;
  void remove(std::string_view part, const std::vector<std::string>& names) const;
  void remove_all() const;

 private:
  const FileSystem& files_;
  std::string path_;
};

// The number of the run that has written a claim or a segment, or nothing for another name.
std::optional<int> run_in(std::string_view name);

// The start of the names of a run's claim and segments. They sort by run.
std::string run_prefix(int run);

}  // namespace iskra::detail
