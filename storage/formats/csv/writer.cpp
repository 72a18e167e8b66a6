// Writes encoded records as CSV. A field is quoted only if it would otherwise be read back as
// something else.
#include <fmt/core.h>
#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>
#include <simdjson.h>

#include "core/base/quote.h"
#include "storage/formats/arguments.h"
#include "storage/formats/csv/rows.h"
#include "storage/formats/text_values.h"
#include "storage/formats/trim.h"

namespace iskra::detail {
namespace {

class CsvWriter {
 public:
  explicit CsvWriter(CsvWriteArguments arguments)
      : row_(std::move(arguments.row)), dialect_(std::move(arguments.dialect)) {
    for (std::size_t i = 0; dialect_.header && i < row_.children.size(); ++i) {
      write_field(field_name(row_, i));
      end_field(i);
    }
  }

  void write_row(Reader& in) {
    for (std::size_t i = 0; i < row_.children.size(); end_field(i++)) {
      const Column& column = row_.children[i];
      if (column.nullable && !in.read<bool>()) {
        write_null();
      } else if (column.kind == ColumnKind::kString) {
        const auto text = in.read<std::string_view>();
        if (!simdjson::validate_utf8(text)) {
          throw UsageError(
              fmt::format("column {}: {} is not UTF-8", field_name(row_, i), quote(text)));
        }
        write_field(text);
      } else {
        value_.clear();
        print_value(column, in, value_);
        write_field(value_.bytes());
      }
    }
  }

  void flush(PartFile& file) {
    file.write(out_.bytes());
    out_.clear();
  }

 private:
  void end_field(std::size_t index) {
    out_.write(index + 1 < row_.children.size() ? dialect_.separator : '\n');
  }

  void write_null() {
    if (dialect_.null_value.empty() && row_.children.size() == 1) {
      throw UsageError("a null in the only column would be a blank line; set null_value");
    }
    out_.write_bytes(dialect_.null_value);
  }

  [[nodiscard]] bool needs_quotes(std::string_view text) const {
    return text.empty() || text == dialect_.null_value || trimmed(text).size() != text.size() ||
           text.starts_with("\xEF\xBB\xBF") || std::ranges::any_of(text, [&](char c) {
             return c == dialect_.separator || c == dialect_.quote || c == '\n' || c == '\r';
           });
  }

  void write_field(std::string_view text) {
    if (!needs_quotes(text)) return out_.write_bytes(text);
    out_.write(dialect_.quote);
    for (const char c : text) {
      if (c == dialect_.quote || c == dialect_.escape) out_.write(dialect_.escape);
      out_.write(c);
    }
    out_.write(dialect_.quote);
  }

  Column row_;
  CsvDialect dialect_;
  Writer value_;
  Writer out_;
};

}  // namespace

void write_csv(PartToWrite part) {
  CsvWriter writer(decoded<CsvWriteArguments>(part.arguments));
  writer.flush(part.file);
  for (std::span<char> frame; !(frame = part.frames.next()).empty(); writer.flush(part.file)) {
    for (Reader in(as_text(frame)); !in.empty();) writer.write_row(in);
  }
}

}  // namespace iskra::detail
