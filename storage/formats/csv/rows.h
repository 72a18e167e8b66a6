// The syntax of CSV: where rows and fields start and end. One thread uses each of these objects.
#pragma once

#include <iskra/record.h>

#include "storage/formats/open_split.h"

namespace iskra::detail {

// How a file is written: those of the CsvOptions, which the driver has checked.
struct CsvDialect {
  bool header = false;
  char separator = ',';
  char quote = '"';
  char escape = '"';
  std::string null_value;
  int skip_lines = 0;
  std::size_t max_field_bytes = 0;
  std::optional<bool> skip_initial_space;
  // Whether reading goes on after a malformed row, as it does with the option `bad_rows`. Text
  // after a closing quote then belongs to that field, up to the next separator or line end.
  bool is_lenient = false;
};
ISKRA_RECORD(CsvDialect, header, separator, quote, escape, null_value, skip_lines, max_field_bytes,
             skip_initial_space, is_lenient)

struct CsvField {
  std::string_view raw;  // Without the quotes around it.
  bool quoted = false;
  bool has_escapes = false;
};

// Reads a CSV file row by row. Outside quotes, \r and \n each end a row, so \r\n gives an empty row
// between its two bytes. A quote opens a quoted field only if it is the field's first byte.
class CsvRows {
 public:
  // Starts at the head of the file, after any byte order mark and `dialect.skip_lines` lines. The
  // split must outlive this object.
  CsvRows(const OpenSplit& split, CsvDialect dialect, std::size_t longest_row);

  [[nodiscard]] const CsvDialect& dialect() const { return dialect_; }
  [[nodiscard]] const std::string& path() const { return split_.path; }

  // Goes back to the head of the file, even of one that is compressed.
  void rewind();
  void rewind_and_skip_initial_space();

  // Goes on to the first row that starts at `offset` or later.
  void skip_to(std::int64_t offset);

  // Reads the next row, if one starts before `end`. Throws ParseError for bad quotes or UTF-8,
  // unless the dialect is lenient, and for a field or a row that is too long.
  bool next(std::int64_t end);

  // These describe the row that next() has read, and are valid until its next call.
  [[nodiscard]] std::span<const CsvField> fields() const {
    return {fields_.data(), fields_.size()};
  }
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  [[nodiscard]] std::string_view raw() const { return raw_; }  // Without its line end.
  // What is wrong with the row's quotes or UTF-8, if the dialect is lenient.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] bool is_blank() const;
  // Whether this is the empty row between the two bytes of \r\n, and so no line of the file.
  [[nodiscard]] bool is_inside_line_end() const { return is_inside_line_end_; }
  // A field's text with its escapes resolved. It is valid until the next call of text() or next().
  std::string_view text(const CsvField& field) {
    return field.has_escapes ? unescaped(field.raw) : field.raw;
  }

  // Throws a ParseError that names the file and the current row.
  [[noreturn]] void fail(std::string_view problem) const {
    throw_bad_row(split_.path, offset_, problem);
  }

 private:
  // These return where the row or the field ends, or npos if that needs more of the file.
  std::size_t scan_row(std::string_view text);
  std::size_t scan_quoted(std::string_view text, std::size_t start);

  [[nodiscard]] bool ends_field(char c) const {
    return c == dialect_.separator || c == '\n' || c == '\r';
  }
  [[nodiscard]] std::size_t field_end(std::string_view text, std::size_t at) const;
  std::string_view unescaped(std::string_view raw);
  void note_problem(std::string problem);

  const OpenSplit& split_;
  CsvDialect dialect_;
  std::size_t longest_row_;
  FileCursor cursor_;
  std::int64_t head_ = 0;  // Where the first row starts.
  std::string_view raw_;
  std::string problem_;
  std::int64_t offset_ = 0;
  char previous_ = 0;  // The byte before the cursor.
  bool is_inside_line_end_ = false;
  Buffer<CsvField> fields_;
  std::string scratch_;
};

// Returns the start of the first row at or after `offset`. If the text before `offset` does not
// settle where that is, it returns `known`, the start of an earlier row, and the caller must read
// on from there.
std::int64_t find_csv_row(const ReadableFile& file, const CsvDialect& dialect, std::int64_t known,
                          std::int64_t offset);

}  // namespace iskra::detail
