// The option `bad_rows`: tasks write the rows that do not fit into a folder, and the driver counts
// them.
//
// Each split has one file there, which appears only when it is complete. Its name follows from the
// split, the version of the input and the reader's options. So a retry, another action or another
// run of the program writes the same file again, and no row is there twice.
#pragma once

#include <iskra/accumulator.h>

#include <map>
#include <mutex>

#include "storage/formats/open_split.h"

namespace iskra::detail {

// Creates the folder on the driver, so that it can be read even if no row is bad, and returns its
// resolved path. Throws IoError.
std::string prepare_bad_rows_folder(const std::string& path);

// The bad rows of the task's split. Only the task's thread uses it.
class BadRowFile {
 public:
  BadRowFile(const Compute& compute, const std::string& folder, const OpenSplit& split);
  BadRowFile(const BadRowFile&) = delete;
  BadRowFile& operator=(const BadRowFile&) = delete;
  ~BadRowFile();

  // The rows must come in the order of their offsets.
  void add(std::int64_t offset, std::string_view text, std::string_view cause);
  // Makes the file appear, and tells the driver how many rows it has.
  void finish();

 private:
  std::string input_;
  std::string path_;
  std::string unfinished_path_;  // It is path_ on a store, where a file appears when it is closed.
  std::optional<LineCounter> lines_;
  std::unique_ptr<PartFile> file_;
  std::string unwritten_;
  std::int64_t rows_ = 0;
};

// Tasks report their files as additions to this accumulator.
inline constexpr AccumulatorId kBadRowReports{-2};

// The driver's count of an application's bad rows. Any thread may call it.
class BadRowCounts {
 public:
  // Takes the reports of a job that has ended, and logs a warning for each folder with new rows.
  void add(const std::vector<std::string_view>& reports);

 private:
  std::mutex mutex_;
  std::set<std::string> files_;
  std::map<std::string, std::int64_t> rows_by_folder_;
};

}  // namespace iskra::detail
