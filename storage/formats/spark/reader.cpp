#include "storage/formats/spark/reader.h"

#include "storage/formats/spark/values.h"
#include "storage/table/listed_input.h"

namespace iskra::detail::spark {
namespace {

class MalformedRowsCell final : public AccumulatorCell {
 public:
  [[nodiscard]] std::string encode() const override { return encoded(rows); }
  void merge(std::string_view total) override {
    if (total.empty()) return;  // The accumulator is made with no bytes, which count no rows.
    auto more = decoded<MalformedRows>(total);
    if (rows.count == 0) rows.example = std::move(more.example);
    rows.count += more.count;
  }
  void clear() override { rows = {}; }

  MalformedRows rows;
};

class TextReader final : public TextRecordReader {
 public:
  TextReader(const Compute& compute, const ReadArguments& arguments)
      : records_(compute, arguments.options), rows_(compute, arguments, records_.path()) {}

  [[nodiscard]] std::optional<std::int64_t> record_offset() const override {
    return records_.offset();
  }

  bool read_record(Writer& out) override {
    std::string_view line;
    if (!records_.next(line)) return false;
    rows_.cells().write(std::optional(line));
    rows_.finish(out);
    return true;
  }

 private:
  TextRecords records_;
  RowAssembler rows_;
};

class OneFrame final : public Stream {
 public:
  explicit OneFrame(std::string frame) : frame_(std::move(frame)) {}
  RawBatch next() override {
    return std::exchange(is_given_, true) ? RawBatch() : as_frame(frame_);
  }

 private:
  std::string frame_;
  bool is_given_ = false;
};

}  // namespace

std::string_view as_utf8(std::string_view text, bool is_latin1, std::string& scratch) {
  if (!is_latin1) return valid_utf8(text, scratch);
  scratch.clear();
  for (const unsigned char byte : text) {
    if (byte >= 0x80) scratch += static_cast<char>(0xC0 | byte >> 6);
    scratch += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
  }
  return scratch;
}

TextRecords::TextRecords(const Compute& compute, const Options& options)
    : task_(compute.task()), is_latin1_(options.text("encoding") == "iso-8859-1") {
  OpenSplit split = text_of(open_split(compute));
  path_ = split.path;
  starts_file_ = split.start == 0;
  const std::size_t longest = task_.slot_bytes() / 4;
  if (options.flag("multiline") || options.flag("wholetext")) {
    delimited_.emplace(std::move(split), "", longest);
  } else if (options.has("linesep")) {
    delimited_.emplace(std::move(split), options.text("linesep"), longest);
  } else {
    lines_.emplace(std::move(split), longest);
  }
}

bool TextRecords::next(std::string_view& record) {
  task_.check_cancelled();
  const auto take = [&](auto& scanner) {
    offset_ = scanner.next_offset();
    return scanner.next(record);
  };
  if (!(lines_ ? take(*lines_) : delimited_ && take(*delimited_))) return false;
  record = as_utf8(record, is_latin1_, converted_);
  return true;
}

RowAssembler::RowAssembler(const Compute& compute, ReadArguments arguments, std::string path)
    : arguments_(std::move(arguments)),
      path_(std::move(path)),
      mode_(options().text("mode", "permissive")),
      given_(arguments_.query, path_, decoded<ListedSplit>(compute.split()).given) {
  for (std::size_t i = 0; i < arguments_.file_columns; ++i) {
    const Column& column = arguments_.query.row.children[i];
    if (options().has("columnnameofcorruptrecord") &&
        column.name == options().text("columnnameofcorruptrecord")) {
      corrupt_column_ = i;
    } else {
      file_row_.children.push_back(column);
    }
  }
}

void RowAssembler::assemble(Cell corrupt_text, Writer& out) {
  const std::vector<Column>& columns = arguments_.query.row.children;
  Reader in(cells_.bytes());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Cell cell;
    if (i < arguments_.file_columns)
      cell = i == corrupt_column_ ? corrupt_text : read_cell(columns[i], in);
    write_cell(columns[i], given_.has(i) ? given_.cell(i) : cell, out);
  }
  cells_.clear();
}

bool RowAssembler::finish_malformed(std::string_view text, std::int64_t offset,
                                    std::string_view cause, Writer& out) {
  if (mode_ == "failfast") throw_bad_row(path_, offset, cause);
  MalformedRows& counted =
      static_cast<MalformedRowsCell*>(task_accumulator(arguments_.malformed, &make_malformed_rows))
          ->rows;
  if (counted.count++ == 0)
    counted.example = fmt::format("{}, at offset {}: {}", path_, offset, cause);
  if (mode_ == "dropmalformed") {
    cells_.clear();
    return false;
  }
  assemble(text, out);
  return true;
}

std::unique_ptr<AccumulatorCell> make_malformed_rows() {
  return std::make_unique<MalformedRowsCell>();
}

StreamPtr stream_of(const Column& inferred) {
  return std::make_unique<OneFrame>(encoded(inferred));
}

StreamPtr read_text(const Compute& compute) {
  return read_traced<TextReader, ReadArguments>(compute);
}

}  // namespace iskra::detail::spark
