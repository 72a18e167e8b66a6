// The connector's side of reading Parquet: it lists a file's row groups for the driver, and turns
// one row group into frames for a task. storage/formats/parquet.cpp is the engine's side.
#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <set>

#include "storage/connector/parquet_columns.h"
#include "storage/connector/requests.h"
#include "storage/connector/spark_times.h"

namespace iskra::detail::connector {
namespace {

// An Arrow file that asks the engine for each range of bytes, so that Parquet can be read from any
// file system. One thread uses it.
class EngineFile final : public arrow::io::RandomAccessFile {
 public:
  EngineFile(ConnectorSocket& engine, std::int64_t size) : engine_(engine), size_(size) {}

  arrow::Result<std::int64_t> GetSize() override { return size_; }

  arrow::Result<std::int64_t> Read(std::int64_t length, void* into) override try {
    if (!holds(length)) return outside();
    engine_.send(ConnectorMessage::kWant, encoded(ByteRange(offset_, length)));
    const std::span room(static_cast<char*>(into), length);
    if (engine_.receive(room).bytes.size() != room.size()) return outside();
    offset_ += length;
    return length;
  } catch (const ConnectorSocket::EndOfStream&) {
    return arrow::Status::Cancelled("the engine has gone");
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t length) override {
    if (!holds(length)) return outside();
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(length));
    ARROW_RETURN_NOT_OK(Read(length, buffer->mutable_data()));
    return buffer;
  }

  arrow::Status Seek(std::int64_t offset) override {
    offset_ = offset;
    return {};
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return offset_; }
  arrow::Status Close() override { return {}; }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  static arrow::Status outside() {
    return arrow::Status::Invalid("it refers to bytes past its end");
  }
  [[nodiscard]] bool holds(std::int64_t length) const {
    return offset_ >= 0 && length >= 0 && length <= size_ - offset_;
  }

  ConnectorSocket& engine_;
  std::int64_t size_;
  std::int64_t offset_ = 0;
};

// Adds the indexes of the physical columns in which Parquet stores a field, which may be nested.
void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

// A Parquet file, and which of its columns a row needs.
class Selection {
 public:
  Selection(std::shared_ptr<EngineFile> file, Column row)
      : file_(std::move(file)), row_(std::move(row)) {
    open(parquet::default_reader_properties(), nullptr);
    const auto& columns = reader_->manifest().schema_fields;
    arrow::FieldVector fields;
    for (const auto& column : columns) fields.push_back(column.field);
    const std::vector<int> chosen = match_fields(row_, fields);
    for (const int index : std::set(chosen.begin(), chosen.end()))
      add_leaves(columns[index], leaves_);
    // Building an encoder for no rows checks the types, so a mismatch shows before any task runs.
    ColumnEncoder(row_, checked(arrow::MakeEmptyArray(arrow::struct_(fields))), "")
        .list_time_units("", time_units_);
  }

  [[nodiscard]] const std::vector<TimeUnitOf>& time_units() const { return time_units_; }
  [[nodiscard]] int groups() const { return reader_->num_row_groups(); }
  [[nodiscard]] std::int64_t rows(int group) const {
    return metadata()->RowGroup(group)->num_rows();
  }

  // Where a row group lies in the file. Its start identifies it in a split.
  [[nodiscard]] ByteRange extent(int index) const {
    const auto group = metadata()->RowGroup(index);
    std::int64_t start = INT64_MAX;
    std::uint64_t length = 0;
    for (int i = 0; i < group->num_columns(); ++i) {
      const auto column = group->ColumnChunk(i);
      start = std::min(start, column->data_page_offset());
      if (column->dictionary_page_offset() > 0)
        start = std::min(start, column->dictionary_page_offset());
      length += column->total_compressed_size();
    }
    const std::int64_t size = *file_->GetSize();
    if (start < 0 || start > size) throw IoError("it refers to bytes past its end");
    return {start, std::min<std::uint64_t>(length, size - start)};
  }

  void send_rows(int group, std::size_t buffer_bytes, ConnectorSocket& engine) {
    const auto batches = read(group, buffer_bytes);
    SparkTimes times(*reader_->parquet_reader(), group, leaves_);
    Writer frame;
    std::int64_t done = 0;
    while (const std::shared_ptr<arrow::RecordBatch> batch = checked(batches->Next())) {
      const ColumnEncoder encoder(row_, times.corrected(checked(batch->ToStructArray())), "");
      for (std::int64_t row = 0; row < batch->num_rows(); ++row, ++done) {
        try {
          encoder.encode(row, frame);
        } catch (const ParseError& error) {
          throw ParseError(fmt::format("in its row {}, {}", done + 1, error.what()));
        }
        if (frame.size() < kBatchBytes) continue;
        engine.send(ConnectorMessage::kData, frame.bytes());
        frame.clear();
      }
    }
    if (done != rows(group))
      throw IoError(fmt::format("it has {} of its {} rows", done, rows(group)));
    if (frame.size() != 0) engine.send(ConnectorMessage::kData, frame.bytes());
  }

 private:
  [[nodiscard]] std::shared_ptr<parquet::FileMetaData> metadata() const {
    return reader_->parquet_reader()->metadata();
  }

  void open(const parquet::ReaderProperties& properties,
            std::shared_ptr<parquet::FileMetaData> known) {
    parquet::ArrowReaderProperties as_arrow;
    as_arrow.set_pre_buffer(false);  // Pre-buffering would call EngineFile from other threads.
    // Spark writes timestamps as INT96. Arrow's default unit for those is nanoseconds, in which any
    // before 1677 would overflow.
    as_arrow.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(file_, properties, std::move(known)));
    reader_ = checked(builder.properties(as_arrow)->Build());
  }

  // Opens the file again, with buffers that share `buffer_bytes` among the chosen columns, and with
  // batches of about 256 KiB.
  std::unique_ptr<arrow::RecordBatchReader> read(int group, std::size_t buffer_bytes) {
    constexpr std::int64_t kBatch = std::int64_t{256} << 10;
    constexpr std::int64_t kMostRows = 4096;
    constexpr std::int64_t kLargestBuffer = std::int64_t{4} << 20;
    parquet::ReaderProperties properties;
    properties.set_page_checksum_verification(true);
    properties.enable_buffered_stream();
    properties.set_buffer_size(std::clamp(static_cast<std::int64_t>(buffer_bytes / leaves_.size()),
                                          std::int64_t{kBatchBytes}, kLargestBuffer));
    open(properties, metadata());
    const std::int64_t row_bytes = metadata()->RowGroup(group)->total_byte_size() / rows(group);
    reader_->set_batch_size(
        std::clamp<std::int64_t>(kBatch / std::max<std::int64_t>(row_bytes, 1), 1, kMostRows));
    return checked(reader_->GetRecordBatchReader({group}, leaves_));
  }

  std::shared_ptr<EngineFile> file_;
  Column row_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::vector<int> leaves_;
  std::vector<TimeUnitOf> time_units_;
};

Selection selection_of(Reader& arguments, ConnectorSocket& engine) {
  auto file = std::make_shared<EngineFile>(engine, arguments.read<std::int64_t>());
  return {std::move(file), arguments.read<Column>()};
}

}  // namespace

std::string row_groups(Reader arguments, ConnectorSocket& engine) {
  const Selection file = selection_of(arguments, engine);
  std::vector<ByteRange> extents;
  for (int group = 0; group < file.groups(); ++group) {
    if (file.rows(group) > 0) extents.push_back(file.extent(group));
  }
  return encoded(std::pair(extents, file.time_units()));
}

void read_parquet(Reader arguments, ConnectorSocket& engine) {
  Selection file = selection_of(arguments, engine);
  const auto start = arguments.read<std::int64_t>();
  for (int group = 0; group < file.groups(); ++group) {
    if (file.rows(group) <= 0 || file.extent(group).first != start) continue;
    return file.send_rows(group, arguments.read<std::size_t>(), engine);
  }
  throw IoError("the file has changed since its RDD was defined");
}

}  // namespace iskra::detail::connector
