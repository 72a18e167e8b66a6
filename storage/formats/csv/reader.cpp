// The operator that reads a split of a CSV file. rows.h finds the rows and the fields; this file
// matches the header to the record's fields, and converts each row to an encoded record.
#include <fmt/core.h>
#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>

#include <numeric>

#include "core/base/quote.h"
#include "storage/formats/arguments.h"
#include "storage/formats/csv/rows.h"
#include "storage/formats/text_values.h"
#include "storage/formats/trim.h"

namespace iskra::detail {
namespace {

constexpr std::int64_t kAnywhere = std::numeric_limits<std::int64_t>::max();

class CsvReader final : public RecordReader {
 public:
  CsvReader(const Compute& compute, CsvArguments arguments)
      : row_(std::move(arguments.row)),
        options_(std::move(arguments.options)),
        split_(text_of(open_split(compute))),
        rows_(split_, options_, compute.task().slot_bytes() / 4),
        places_(row_.children.size()),
        width_(places_.size()) {
    std::iota(places_.begin(), places_.end(), 0);
    if (*options_.header && next_filled_row()) read_header();
    rows_.skip_to(split_.start);
  }

 private:
  bool next_filled_row() {
    while (rows_.next(kAnywhere)) {
      if (!rows_.is_blank()) return true;
    }
    return false;
  }

  void read_header() {
    const std::int64_t offset = rows_.offset();
    try {
      match_header();
    } catch (const ParseError& error) {
      std::string remedy = other_separator();
      if (remedy.empty() || has_header_below()) remedy = other_header();
      throw_bad_row(split_.path, offset, error.what() + remedy);
    }
  }

  void match_header() {
    std::vector<std::string> names;
    for (const CsvField& field : rows_.fields()) names.emplace_back(rows_.text(field));
    width_ = names.size();
    if (!row_.children.front().name.empty()) {
      for (std::size_t i = 0; i < places_.size(); ++i) {
        places_[i] = find_column(names, row_.children[i].name);
      }
    } else if (width_ != places_.size() || names.back().empty()) {
      throw ParseError(fmt::format("the header does not name {} columns", places_.size()));
    }
  }

  // Whether one of the next rows would do as the header. It only chooses the advice in an error.
  bool has_header_below() {
    constexpr int kLongestTitle = 20;
    for (int row = 0; row < kLongestTitle; ++row) {
      try {
        if (!next_filled_row()) break;
        match_header();
        return true;
      } catch (const ParseError&) {
        // That row is no header either.
      }
    }
    return false;
  }

  // other_header() and other_separator() give advice to append to an error message.
  static std::string other_header() {
    return "; if a title stands above the header, set skip_lines, and if there is no header, set "
           "header to false";
  }

  [[nodiscard]] std::string other_separator() const {
    for (const char other : {';', '\t', '|', ','}) {
      const CsvField& first = rows_.fields().front();
      if (other == options_.separator || first.raw.find(other) == std::string::npos) continue;
      return fmt::format("; if the file is separated by {}, set separator", quote({&other, 1}));
    }
    return {};
  }

  // Whether the current row gives no record. A row of nothing but separators is a record only if
  // every field may be null. In a file of one column such a row is a blank line, which is how
  // DuckDB and PostgreSQL write a null. But if the option null_value is set, a blank line is no
  // null, and is skipped.
  [[nodiscard]] bool is_skipped() const {
    if (!rows_.is_blank()) return false;
    if (width_ == 1 && (rows_.is_inside_line_end() || !options_.null_value.empty())) return true;
    return rows_.fields().size() != width_ ||
           !std::ranges::all_of(row_.children, &Column::nullable);
  }

  bool read_record(Writer& out) override {
    do {
      if (!rows_.next(split_.end())) return false;
    } while (is_skipped());
    const std::span<const CsvField> fields = rows_.fields();
    if (fields.size() != width_) {
      rows_.fail(fmt::format("expected {} fields, but found {}{}", width_, fields.size(),
                             other_separator()));
    }
    std::size_t index = 0;
    try {
      for (; index < places_.size(); ++index) {
        convert(row_.children[index], fields[places_[index]], out);
      }
    } catch (const ParseError& error) {
      const bool may_be_header = !*options_.header && rows_.offset() <= 3;
      rows_.fail(fmt::format("column {}: {}{}", field_name(row_, index), error.what(),
                             may_be_header ? "; if this is a header, set header to true" : ""));
    }
    return true;
  }

  void convert(const Column& column, const CsvField& field, Writer& out) {
    const bool is_string = column.kind == ColumnKind::kString;
    const std::string_view text = is_string ? rows_.text(field) : trimmed(rows_.text(field));
    if (column.nullable) {
      const bool is_null =
          field.quoted ? !is_string && text.empty() : text.empty() || text == options_.null_value;
      out.write(!is_null);
      if (is_null) return;
    }
    if (is_string) return out.write(text);
    if (text.empty()) throw ParseError("it is empty; to allow that, read it as a std::optional");
    parse_value(column.kind, text, out);
  }

  Column row_;
  CsvOptions options_;
  OpenSplit split_;
  CsvRows rows_;
  // For each field of the record, the index of its column in a row.
  std::vector<std::size_t> places_;
  std::size_t width_;  // How many fields each row must have.
};

}  // namespace

StreamPtr read_csv(const Compute& compute) {
  return std::make_unique<CsvReader>(compute, compute.arguments<CsvArguments>());
}

}  // namespace iskra::detail
