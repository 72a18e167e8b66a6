// The operator that reads a split of a CSV file. rows.h finds the rows and the fields, and header.h
// matches those to the columns; this file converts each row to an encoded record.
#include <fmt/core.h>
#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>

#include "storage/formats/csv/header.h"
#include "storage/formats/row_reader.h"
#include "storage/formats/text_values.h"
#include "storage/formats/trim.h"

namespace iskra::detail {
namespace {

class CsvReader final : public RowReader {
 public:
  CsvReader(const Compute& compute, const CsvReadArguments& arguments)
      : RowReader(compute, arguments.query, arguments.bad_rows),
        rows_(split(), arguments.dialect, compute.task().slot_bytes() / 4),
        layout_(read_csv_layout(rows_, arguments, given())) {
    for (std::size_t i = 0; i < query().fields; ++i) {
      takes_blank_rows_ &= layout_.places[i] == CsvLayout::kAbsent || columns()[i].nullable;
    }
    rows_.skip_to(split().start);
  }

 private:
  [[nodiscard]] const std::vector<Column>& columns() const { return query().row.children; }

  // Whether the current row gives no record. A row of nothing but separators is a record only if
  // every field may be null. In a file of one column such a row is a blank line, which is how
  // DuckDB and PostgreSQL write a null. But if the option null_value is set, a blank line is no
  // null, and is skipped.
  [[nodiscard]] bool is_skipped() const {
    if (!rows_.is_blank()) return false;
    if (layout_.width == 1 && (rows_.is_inside_line_end() || !rows_.dialect().null_value.empty())) {
      return true;
    }
    return rows_.fields().size() != layout_.width || !takes_blank_rows_;
  }

  bool next_row() override {
    do {
      if (!rows_.next(split().end())) return false;
    } while (is_skipped());
    return true;
  }

  [[nodiscard]] Source source() const override { return {rows_.offset(), rows_.raw()}; }

  void convert_row(Writer& out) override {
    if (!rows_.problem().empty()) throw ParseError(rows_.problem());
    const std::span<const CsvField> fields = rows_.fields();
    if (fields.size() != layout_.width) {
      throw ParseError(fmt::format("expected {} fields, but found {}{}", layout_.width,
                                   fields.size(), other_separator(rows_)));
    }
    std::size_t index = 0;
    try {
      for (const Column& column : columns()) {
        if (const std::size_t place = layout_.places[index]; place != CsvLayout::kAbsent) {
          convert(column, fields[place], out);
        } else {
          write_cell(column, given().cell(index), out);
        }
        ++index;
      }
    } catch (const ParseError& error) {
      const bool may_be_header = !rows_.dialect().header && rows_.offset() <= 3;
      throw ParseError(
          fmt::format("column {}: {}{}", field_name(query().row, index), error.what(),
                      may_be_header ? "; if this is a header, set header to true" : ""));
    }
  }

  void convert(const Column& column, const CsvField& field, Writer& out) {
    const bool is_string = column.kind == ColumnKind::kString;
    const std::string_view text = is_string ? rows_.text(field) : trimmed(rows_.text(field));
    if (column.nullable) {
      const bool is_null = field.quoted ? !is_string && text.empty()
                                        : text.empty() || text == rows_.dialect().null_value;
      out.write(!is_null);
      if (is_null) return;
    }
    if (is_string) return out.write(text);
    if (text.empty()) throw ParseError("it is empty; to allow that, read it as a std::optional");
    parse_value(column, text, out);
  }

  CsvRows rows_;
  CsvLayout layout_;
  bool takes_blank_rows_ = true;
};

}  // namespace

StreamPtr read_csv(const Compute& compute) {
  return read_traced<CsvReader, CsvReadArguments>(compute);
}

}  // namespace iskra::detail
