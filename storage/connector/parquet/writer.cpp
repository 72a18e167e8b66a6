// The connector's side of writing Parquet: it takes frames from a task, and sends back the bytes of
// the file. storage/formats/parquet/writer.cpp is the engine's side.
#include <arrow/array.h>
#include <arrow/io/buffered.h>
#include <arrow/io/interfaces.h>
#include <parquet/arrow/writer.h>

#include "storage/connector/parquet/column_builder.h"
#include "storage/connector/parquet/conversions.h"
#include "storage/connector/requests.h"

namespace iskra::detail::connector {
namespace {

// An Arrow output stream that sends its bytes to the engine, which writes them to the file.
class EngineSink final : public arrow::io::OutputStream {
 public:
  explicit EngineSink(ConnectorSocket& engine) : engine_(engine) {}

  using OutputStream::Write;
  arrow::Status Write(const void* bytes, std::int64_t size) override try {
    engine_.send(ConnectorMessage::kData,
                 {static_cast<const char*>(bytes), static_cast<std::size_t>(size)});
    written_ += size;
    return {};
  } catch (const ConnectorSocket::EndOfStream&) {
    return arrow::Status::Cancelled("the engine has gone");
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return written_; }
  arrow::Status Close() override { return {}; }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  ConnectorSocket& engine_;
  std::int64_t written_ = 0;
};

// Gathers rows as columns, and writes them out a row group at a time.
class RowGroupWriter {
 public:
  RowGroupWriter(ConnectorSocket& engine, const Column& row, Compression compression,
                 std::size_t group_bytes)
      : engine_(engine),
        row_(row),
        compression_(compression),
        group_bytes_(std::min(group_bytes, kMostGroupBytes)),
        columns_(row.children.begin(), row.children.end()) {
    for (const Column& column : row.children) {
      least_row_bytes_ += std::max(columnar_width(column.kind), sizeof(std::int32_t));
    }
  }

  // Finds the frame's rows first, so that each column can then take its values in a loop of its
  // own.
  void add(Reader frame) {
    while (!frame.empty()) {
      waiting_.clear();
      while (!frame.empty() && (waiting_.empty() || bytes_ < group_bytes_)) {
        const std::string_view row = read_nested(row_, frame);
        waiting_.emplace_back(row);
        // A null takes one byte in a record, and more in a column.
        bytes_ += std::max(row.size(), least_row_bytes_);
      }
      for (ColumnBuilder& column : columns_) column.append(waiting_);
      rows_ += waiting_.size();
      if (bytes_ >= group_bytes_) write_group();
    }
  }

  void close() {
    if (rows_ != 0) write_group();
    if (!file_) open();
    check(file_->Close());
    check(sink_->Flush());
  }

 private:
  static constexpr std::size_t kMostGroupBytes = std::size_t{1} << 30;

  // It is called with the first row group at hand, which shows where a dictionary is in vain.
  void open() {
    using Codec = arrow::Compression;
    constexpr std::int64_t kSentAtOnce = std::int64_t{128} << 10;
    constexpr std::size_t kPageBytes = parquet::kDefaultDataPageSize;
    parquet::WriterProperties::Builder properties;
    properties.enable_page_checksum()->max_row_group_length(INT64_MAX);
    properties.compression(compression_ == Compression::kSnappy ? Codec::SNAPPY
                           : compression_ == Compression::kGzip ? Codec::GZIP
                           : compression_ == Compression::kZstd ? Codec::ZSTD
                                                                : Codec::UNCOMPRESSED);
    // A page ends only between two batches, and a reader must hold a page whole.
    properties.write_batch_size(
        std::clamp<std::int64_t>(static_cast<std::int64_t>(kPageBytes * rows_ / (bytes_ + 1)), 1,
                                 parquet::DEFAULT_WRITE_BATCH_SIZE));
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].has_few_repeats(rows_)) properties.disable_dictionary(row_.children[i].name);
    }
    sink_ = checked(arrow::io::BufferedOutputStream::Create(
        kSentAtOnce, arrow::default_memory_pool(), std::make_shared<EngineSink>(engine_)));
    file_ = checked(parquet::arrow::FileWriter::Open(arrow::Schema(arrow_type(row_)->fields()),
                                                     arrow::default_memory_pool(), sink_,
                                                     properties.build()));
  }

  void write_group() {
    if (!file_) open();
    check(file_->NewRowGroup());
    for (ColumnBuilder& column : columns_) {
      check(file_->WriteColumnChunk(*column.finish(static_cast<std::int64_t>(rows_))));
      column.clear();
    }
    rows_ = 0;
    bytes_ = 0;
  }

  ConnectorSocket& engine_;
  const Column& row_;
  Compression compression_;
  std::size_t group_bytes_;
  std::size_t least_row_bytes_ = 0;
  std::vector<ColumnBuilder> columns_;
  std::vector<Reader> waiting_;
  std::size_t rows_ = 0;  // These two count the row group that is being gathered.
  std::size_t bytes_ = 0;
  std::shared_ptr<arrow::io::OutputStream> sink_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;
};

}  // namespace

void write_parquet(Reader arguments, ConnectorSocket& engine) {
  const auto [row, compression, group_bytes] =
      arguments.read<std::tuple<Column, Compression, std::size_t>>();
  RowGroupWriter writer(engine, row, compression, group_bytes);
  for (;;) {
    engine.send(ConnectorMessage::kWant);
    const Reader frame(engine.receive().bytes);
    if (frame.empty()) return writer.close();
    writer.add(frame);
  }
}

}  // namespace iskra::detail::connector
