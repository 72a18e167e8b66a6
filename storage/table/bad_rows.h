// The option `bad_rows`: tasks write the rows that do not fit into a folder, and the driver counts
// them.
//
// Each split has one file there, which appears only when it is complete. Its name is
// rows-INPUT-START-END.json, where INPUT is a hash of the input file, its version and the record's
// type. So a retry, another action or another run of the program writes the same file again. If a
// later reader cuts the input at other offsets, the driver removes the files that overlap its own.
// No row is there twice.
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
  BadRowFile(const Compute& compute, const std::string& folder, const OpenSplit& split,
             const Column& record);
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
  // Takes the reports of a job that has ended, removes the files that those replace, and logs a
  // warning for each folder with new rows.
  void add(const std::vector<std::string_view>& reports);

 private:
  std::mutex mutex_;
  std::map<std::string, std::map<std::string, std::int64_t>> rows_;  // By folder, and then by file.
};

}  // namespace iskra::detail
