// What Spark's readers of text, CSV and JSON share. Only the task's thread uses these objects.
#pragma once

#include "storage/formats/delimited_scanner.h"
#include "storage/formats/line_scanner.h"
#include "storage/formats/spark/formats.h"
#include "storage/formats/traced_text.h"

namespace iskra::detail::spark {

// The records of a task's split, in UTF-8: its lines, or what the option lineSep ends. With the
// option multiLine or wholetext, a file is one record.
class TextRecords {
 public:
  TextRecords(const Compute& compute, const Options& options);

  // The record is valid until the next call.
  bool next(std::string_view& record);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool starts_file() const { return starts_file_; }
  [[nodiscard]] std::int64_t offset() const { return offset_; }  // Of the last record.

 private:
  Task& task_;
  std::string path_;
  bool starts_file_ = false;
  bool is_latin1_;
  std::optional<LineScanner> lines_;
  std::optional<DelimitedScanner> delimited_;
  std::int64_t offset_ = 0;
  std::string converted_;
};

// Returns the text in UTF-8. The result may lie in `scratch`.
std::string_view as_utf8(std::string_view text, bool is_latin1, std::string& scratch);

// Puts a row together from the columns that a format gives, those that folders give, and the one
// that holds a malformed row's text. It also applies the option `mode`.
class RowAssembler {
 public:
  RowAssembler(const Compute& compute, ReadArguments arguments, std::string path);

  [[nodiscard]] const Options& options() const { return arguments_.options; }
  // The columns that the format gives, as a struct.
  [[nodiscard]] const Column& file_row() const { return file_row_; }

  // The format appends a cell for each of its columns here, and then calls one of the two below.
  Writer& cells() { return cells_; }
  void finish(Writer& out) { assemble(std::nullopt, out); }
  // Keeps the row, drops it or throws ParseError, as the mode says.
  // Returns false if the row is dropped.
  bool finish_malformed(std::string_view text, std::int64_t offset, std::string_view cause,
                        Writer& out);

 private:
  void assemble(Cell corrupt_text, Writer& out);

  ReadArguments arguments_;
  std::string path_;
  std::string mode_;
  GivenColumns given_;
  std::optional<std::size_t> corrupt_column_;
  Column file_row_{ColumnKind::kStruct};
  Writer cells_;
};

// A stream whose only frame is the encoding of this Column.
StreamPtr stream_of(const Column& inferred);

}  // namespace iskra::detail::spark
