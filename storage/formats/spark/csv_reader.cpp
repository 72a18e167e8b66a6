// Reads a split of a CSV file by Spark's rules, for its rows or for its columns' types.
#include <boost/algorithm/string/replace.hpp>

#include "core/base/log.h"
#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/formats/spark/csv_fields.h"
#include "storage/formats/spark/inferred_types.h"
#include "storage/formats/spark/reader.h"
#include "storage/formats/spark/values.h"
#include "storage/formats/trim.h"

namespace iskra::detail::spark {
namespace {

// The rows of a split, without blank ones and comments.
class CsvRecords {
 public:
  CsvRecords(const Compute& compute, const Options& options)
      : fields_(options),
        comment_(options.mark("comment", "")),
        is_latin1_(options.text("encoding") == "iso-8859-1"),
        task_(compute.task()) {
    if (!options.flag("multiline")) {
      path_ = lines_.emplace(compute, options).path();
      return;
    }
    const OpenSplit& split = split_.emplace(text_of(open_split(compute)));
    path_ = split.path;
    FileCursor& cursor = cursor_.emplace(*split.file, 0);
    cursor.skip(byte_order_mark(path_, cursor.peek(sizeof(std::uint64_t))));
  }

  bool next() {
    while (lines_ ? next_line(*lines_) : cursor_ && next_across_lines(*cursor_)) {
      if (trimmed(text_).empty() || is_comment(text_)) continue;
      fields_.read(text_);
      return true;
    }
    return false;
  }

  [[nodiscard]] const CsvFields& fields() const { return fields_; }
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool starts_file() const { return !lines_ || lines_->starts_file(); }

 private:
  [[nodiscard]] bool is_comment(std::string_view text) const {
    return comment_ != 0 && text.starts_with(comment_);
  }

  bool next_line(TextRecords& lines) {
    const bool has_line = lines.next(text_);
    offset_ = lines.offset();
    return has_line;
  }

  bool next_across_lines(FileCursor& cursor) {
    task_.check_cancelled();
    offset_ = cursor.offset();
    std::string_view text = cursor.peek(1);
    if (text.empty()) return false;
    const auto row_end = [&] {
      return is_comment(text) ? std::min(text.find_first_of("\r\n"), text.size())
                              : fields_.read(text);
    };
    std::size_t end = 0;
    while ((end = row_end()) == text.size() && !cursor.ended()) {
      if (text.size() > task_.slot_bytes() / 4)
        throw_bad_row(path_, offset_, "a row does not fit in memory; is a quote left open?");
      text = cursor.peek(2 * text.size());
    }
    if (line_end_.empty() && end < text.size()) {
      text = cursor.peek(end + 2);
      line_end_ = text.substr(end, text.substr(end).starts_with("\r\n") ? 2 : 1);
    }
    cursor.skip(std::min(end + 1, text.size()));
    text_ = as_utf8(text.substr(0, end), is_latin1_, converted_);
    // As in Spark, the file's own line end is "\n" within a field, however the file was saved.
    if (line_end_.starts_with('\r') && text_.find(line_end_) != std::string_view::npos) {
      converted_ = boost::replace_all_copy(std::string(text_), line_end_, "\n");
      text_ = converted_;
    }
    return true;
  }

  CsvFields fields_;
  char comment_;
  bool is_latin1_;
  Task& task_;
  std::string path_;
  // Either the first is set, or with the option multiLine the other two.
  std::optional<TextRecords> lines_;
  std::optional<OpenSplit> split_;
  std::optional<FileCursor> cursor_;
  std::string line_end_;  // What ends the file's first row, with the option multiLine.
  std::string_view text_;
  std::string converted_;
  std::int64_t offset_ = 0;
};

class CsvReader final : public TextRecordReader {
 public:
  CsvReader(const Compute& compute, const ReadArguments& arguments)
      : records_(compute, arguments.options),
        rows_(compute, arguments, records_.path()),
        parser_(arguments.options) {
    const Options& options = arguments.options;
    const bool has_header = options.flag("header") && records_.starts_file() && next_row();
    if (has_header && !options.flag("enforceschema", true)) check_header();
  }

  [[nodiscard]] std::optional<std::int64_t> record_offset() const override {
    return records_.offset();
  }

 private:
  // Warns of the split's first row with broken quotes, because its pieces can pass for whole rows.
  bool next_row() {
    if (!records_.next()) return false;
    const CsvFields& fields = records_.fields();
    if (fields.quotes() != CsvFields::Quotes::kWhole && !std::exchange(has_broken_quotes_, true)) {
      log(LogLevel::kWarn, "the row at byte {} of {} {}{}", records_.offset(), records_.path(),
          fields.quotes() == CsvFields::Quotes::kOpen ? "ends within quotes"
                                                      : "has a stray quote in a quoted field",
          fields.remedies());
    }
    return true;
  }

  void check_header() const {
    const std::vector<Column>& columns = rows_.file_row().children;
    const CsvFields& names = records_.fields();
    bool fits = names.size() == columns.size();
    for (std::size_t i = 0; fits && i < columns.size(); ++i)
      fits = lower_case(names[i].value_or("")) == lower_case(columns[i].name);
    if (fits) return;
    throw_bad_row(records_.path(), records_.offset(),
                  fmt::format("the header {} does not name the schema's columns in their order",
                              quote(records_.text())));
  }

  bool read_record(Writer& out) override {
    while (next_row()) {
      if (write_row(out)) return true;
    }
    return false;
  }

  // Returns false if the record is malformed, and is dropped.
  bool write_row(Writer& out) {
    const std::vector<Column>& columns = rows_.file_row().children;
    const CsvFields& fields = records_.fields();
    std::string cause;
    if (fields.size() != columns.size())
      cause = fmt::format("expected {} fields, but found {}", columns.size(), fields.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Cell text = i < fields.size() ? fields[i] : std::nullopt;
      if (convert(columns[i], text, rows_.cells()) || !cause.empty()) continue;
      cause = fmt::format("column {}: {} is no {}", columns[i].name, quote(text.value_or("")),
                          kind_name(columns[i].kind));
    }
    if (!cause.empty()) {
      if (has_broken_quotes_) cause += fields.remedies();
      return rows_.finish_malformed(records_.text(), records_.offset(), cause, out);
    }
    rows_.finish(out);
    return true;
  }

  // Appends the field's cell, which is a null if it returns false.
  bool convert(const Column& column, Cell text, Writer& out) const {
    if (!text || is_text(column.kind)) {
      write_cell(column, text, out);
      return true;
    }
    out.write(true);
    if (parser_.parse(column, *text, out)) return true;
    out.truncate(out.size() - 1);
    out.write(false);
    return false;
  }

  CsvRecords records_;
  RowAssembler rows_;
  ValueParser parser_;
  bool has_broken_quotes_ = false;
};

}  // namespace

StreamPtr read_csv(const Compute& compute) {
  return read_traced<CsvReader, ReadArguments>(compute);
}

StreamPtr infer_csv(const Compute& compute) {
  constexpr std::size_t kMostColumns = 20'480;
  const auto options = compute.arguments<Options>();
  const ValueParser parser(options);
  const bool infers_types = options.flag("inferschema");
  CsvRecords records(compute, options);
  const CsvFields& fields = records.fields();
  Column row{ColumnKind::kStruct};
  for (bool is_first = records.starts_file(); (is_first || infers_types) && records.next();
       is_first = false) {
    if (fields.size() > kMostColumns)
      throw_bad_row(records.path(), records.offset(), "a row has more than 20,480 fields");
    row.children.resize(std::max(row.children.size(), fields.size()));
    const bool has_values = infers_types && !(is_first && options.flag("header"));
    for (std::size_t i = 0; i < fields.size(); ++i) {
      Column& column = row.children[i];
      const std::string_view text = fields[i].value_or("");
      if (is_first) column.name = kFirstRowMark + std::string(text);
      if (has_values && !text.empty() && column.kind != ColumnKind::kString)
        widen(column, parser.infer(text));
    }
  }
  return stream_of(row);
}

}  // namespace iskra::detail::spark
