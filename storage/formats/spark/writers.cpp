// Writes encoded rows as text, CSV and JSON Lines, with Spark's quoting and its text for each
// value.
#include "storage/formats/cells.h"
#include "storage/formats/json_writer.h"
#include "storage/formats/spark/formats.h"
#include "storage/formats/spark/values.h"

namespace iskra::detail::spark {
namespace {

// Calls `write_row(in, text)` for each row, and ends its line.
template <class WriteRow>
void write_lines(PartToWrite part, const Options& options, const WriteRow& write_row) {
  const std::string line_end = options.text("linesep", "\n");
  Writer text;
  for (std::span<char> frame; !(frame = part.frames.next()).empty(); text.clear()) {
    for (Reader in(as_text(frame)); !in.empty(); text.write_bytes(line_end)) write_row(in, text);
    part.file.write(text.bytes());
  }
}

class CsvWriter {
 public:
  CsvWriter(const Column& row, const Options& options)
      : columns_(row.children),
        printer_(options),
        separator_(options.text("sep", ",")),
        quote_(options.mark("quote", "\"")),
        escape_(options.mark("escape", "\\")),
        quotes_all_(options.flag("quoteall")),
        trims_start_(options.flag("ignoreleadingwhitespace", true)),
        trims_end_(options.flag("ignoretrailingwhitespace", true)),
        null_value_(options.text("nullvalue")),
        empty_value_(options.text("emptyvalue", "\"\"")) {}

  void write_header(Writer& out) const {
    for (std::size_t i = 0; i < columns_.size(); ++i) write_field(i, columns_[i].name, out);
  }

  void write_row(Reader& in, Writer& out) {
    const std::size_t start = out.size();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].kind == ColumnKind::kString) {
        write_field(i, read_cell(columns_[i], in), out);
      } else if (in.read<bool>()) {
        value_.clear();
        printer_.print(columns_[i], in, value_);
        write_field(i, value_, out);
      } else {
        write_field(i, std::nullopt, out);
      }
    }
    // Spark drops a row that is a single null. In quotes it is read back, by Spark too.
    if (out.size() == start) write_quoted("", out);
  }

 private:
  void write_field(std::size_t index, Cell cell, Writer& out) const {
    const auto is_space = [](unsigned char c) { return c <= ' '; };
    if (index != 0) out.write_bytes(separator_);
    std::string_view text = cell.value_or(null_value_);
    while (trims_start_ && !text.empty() && is_space(text.front())) text.remove_prefix(1);
    while (trims_end_ && !text.empty() && is_space(text.back())) text.remove_suffix(1);
    if (cell && text.empty()) return out.write_bytes(empty_value_);
    const auto is_special = [&](char c) { return c == quote_ || c == '\n' || c == '\r'; };
    const bool looks_like_comment = index == 0 && text.starts_with('#');
    if (quotes_all_ || looks_like_comment || std::ranges::any_of(text, is_special) ||
        text.find(separator_) != std::string_view::npos) {
      return write_quoted(text, out);
    }
    out.write_bytes(text);
  }

  void write_quoted(std::string_view text, Writer& out) const {
    out.write(quote_);
    for (const char c : text) {
      if (c == quote_ || c == escape_) out.write(escape_);
      out.write(c);
    }
    out.write(quote_);
  }

  const std::vector<Column>& columns_;
  ValuePrinter printer_;
  std::string separator_;
  char quote_;
  char escape_;
  bool quotes_all_;
  bool trims_start_;
  bool trims_end_;
  std::string null_value_;
  std::string empty_value_;
  std::string value_;
};

}  // namespace

void write_text(PartToWrite part) {
  const auto arguments = decoded<WriteArguments>(part.arguments);
  write_lines(part, arguments.options, [&](Reader& in, Writer& out) {
    out.write_bytes(read_cell(arguments.row.children.at(0), in).value_or(""));
  });
}

void write_csv(PartToWrite part) {
  const auto arguments = decoded<WriteArguments>(part.arguments);
  CsvWriter writer(arguments.row, arguments.options);
  if (arguments.options.flag("header")) {
    Writer header;
    writer.write_header(header);
    header.write_bytes(arguments.options.text("linesep", "\n"));
    part.file.write(header.bytes());
  }
  write_lines(part, arguments.options, [&](Reader& in, Writer& out) { writer.write_row(in, out); });
}

void write_json(PartToWrite part) {
  const auto arguments = decoded<WriteArguments>(part.arguments);
  const ValuePrinter printer(arguments.options);
  std::string value;
  const auto print = [&](const Column& column, Reader& in, Writer& out) {
    value.clear();
    const bool is_bare = printer.print(column, in, value);
    out.write_bytes(value);
    return is_bare;
  };
  const bool writes_nulls = !arguments.options.flag("ignorenullfields", true);
  JsonWriter writer(print, writes_nulls);
  write_lines(part, arguments.options,
              [&](Reader& in, Writer& out) { writer.write_row(arguments.row, in, out); });
}

}  // namespace iskra::detail::spark
