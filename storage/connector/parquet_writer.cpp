// The connector's side of writing Parquet: it takes frames from a task, and sends back the bytes of
// the file. storage/formats/parquet.cpp is the engine's side.
#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include "storage/connector/parquet_columns.h"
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

std::shared_ptr<parquet::WriterProperties> properties_for(Compression compression) {
  using Codec = arrow::Compression;
  parquet::WriterProperties::Builder properties;
  properties.enable_page_checksum()->max_row_group_length(INT64_MAX);
  properties.compression(compression == Compression::kSnappy ? Codec::SNAPPY
                         : compression == Compression::kGzip ? Codec::GZIP
                         : compression == Compression::kZstd ? Codec::ZSTD
                                                             : Codec::UNCOMPRESSED);
  return properties.build();
}

}  // namespace

void write_parquet(Reader arguments, ConnectorSocket& engine) {
  const auto [row, compression, group_bytes] =
      arguments.read<std::tuple<Column, Compression, std::size_t>>();
  const std::shared_ptr<arrow::DataType> type = arrow_type(row);
  const auto builder = checked(arrow::MakeBuilder(type));
  const auto file = checked(parquet::arrow::FileWriter::Open(
      arrow::Schema(type->fields()), arrow::default_memory_pool(),
      std::make_shared<EngineSink>(engine), properties_for(compression)));
  std::size_t in_group = 0;  // The bytes of encoded records in the current row group.
  for (;;) {
    engine.send(ConnectorMessage::kWant);
    Reader frame(engine.receive().bytes);
    if (frame.empty()) break;
    while (!frame.empty()) {
      if (in_group == 0) check(file->NewBufferedRowGroup());
      do {
        const std::size_t before = frame.rest().size();
        append(row, frame, *builder);
        in_group += before - frame.rest().size();
      } while (!frame.empty() && in_group < group_bytes);
      const std::shared_ptr<arrow::Array> rows = checked(builder->Finish());
      if (const arrow::Status valid = rows->ValidateFull(); !valid.ok()) {
        throw UsageError(valid.message() +
                         "; to save a string that is not UTF-8, make it iskra::Bytes");
      }
      check(file->WriteRecordBatch(*checked(arrow::RecordBatch::FromStructArray(rows))));
      if (in_group >= group_bytes) in_group = 0;
    }
  }
  check(file->Close());
}

}  // namespace iskra::detail::connector
