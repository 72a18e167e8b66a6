// The syntax of CSV: where rows and fields start and end. One thread uses each of these objects.
#pragma once

#include <iskra/formats.h>
#include <iskra/record.h>

#include "storage/formats/open_split.h"

namespace iskra {
ISKRA_RECORD(CsvOptions, header, separator, quote, escape, null_value, columns, skip_lines,
             max_field_bytes, compression)
}  // namespace iskra

namespace iskra::detail {

struct CsvField {
  std::string_view raw;  // Without the quotes around it.
  bool quoted = false;
  bool has_escapes = false;
};

// Reads a CSV file row by row. Outside quotes, \r and \n each end a row, so \r\n gives an empty row
// between its two bytes. A quote opens a quoted field only if it is the field's first byte.
class CsvRows {
 public:
  // Starts at the head of the file, after any byte order mark and `options.skip_lines` lines. The
  // split and the options must outlive this object.
  CsvRows(const OpenSplit& split, const CsvOptions& options, std::size_t longest_row);

  // Goes on to the first row that starts at `offset` or later.
  void skip_to(std::int64_t offset);

  // Reads the next row, if one starts before `end`. Throws ParseError for bad quotes or UTF-8.
  bool next(std::int64_t end);

  // These describe the row that next() has read, and are valid until its next call.
  [[nodiscard]] std::span<const CsvField> fields() const {
    return {fields_.data(), fields_.size()};
  }
  [[nodiscard]] std::int64_t offset() const { return offset_; }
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
    return c == options_.separator || c == '\n' || c == '\r';
  }
  [[nodiscard]] std::size_t field_end(std::string_view text, std::size_t at) const;
  std::string_view unescaped(std::string_view raw);

  const OpenSplit& split_;
  const CsvOptions& options_;
  std::size_t longest_row_;
  FileCursor cursor_;
  std::int64_t offset_ = 0;
  char previous_ = 0;  // The byte before the cursor.
  bool is_inside_line_end_ = false;
  Buffer<CsvField> fields_;
  std::string scratch_;
};

// Returns the start of the first row at or after `offset`. If the text before `offset` does not
// settle where that is, it returns `known`, the start of an earlier row, and the caller must read
// on from there.
std::int64_t find_csv_row(const ReadableFile& file, const CsvOptions& options, std::int64_t known,
                          std::int64_t offset);

}  // namespace iskra::detail
