// A Parquet file whose bytes the engine serves, and which of its columns are those of a row. One
// thread uses it.
#pragma once

#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include "storage/connector/parquet_protocol.h"
#include "storage/connector/protocol.h"

namespace iskra::detail::connector {

// The connector's end of a request that reads. The engine releases windows whenever it likes, so
// such a message may come before the answer to a kWant.
class EngineLink {
 public:
  explicit EngineLink(ConnectorSocket& socket) : socket_(socket) {}

  // Returns false if the file ends before the range does.
  bool read(std::int64_t offset, std::span<char> into);

  // Waits until a window is free, and returns it. It is taken from then on.
  std::size_t take_window();
  void await_all_windows();

 private:
  void await_release();

  ConnectorSocket& socket_;
  std::size_t taken_ = 0;
  std::size_t released_ = 0;
};

class ParquetFile {
 public:
  // Reads the footer, unless it is one of the last few. Each column that is read buffers its share
  // of `buffer_bytes`. Throws Error if a required column is missing, or if a type does not fit.
  ParquetFile(EngineLink& engine, ParquetRequest request, std::size_t buffer_bytes);

  [[nodiscard]] const Column& row() const { return request_.row; }
  [[nodiscard]] parquet::arrow::FileReader& reader() const { return *reader_; }
  [[nodiscard]] const parquet::FileMetaData& metadata() const { return *metadata_; }

  // The file's column for a column of the row. It is null if there is none to read.
  [[nodiscard]] const parquet::arrow::SchemaField* field_of(std::size_t column) const {
    return fields_.at(column);
  }

  [[nodiscard]] bool wants_only_nulls(std::size_t column) const {
    return request_.needs.at(column) == ParquetRequest::Need::kOnlyNulls;
  }

  // Has no groups yet.
  [[nodiscard]] const ParquetSummary& summary() const { return summary_; }

  // Where a row group lies in the file.
  [[nodiscard]] ByteRange extent(int group) const;

 private:
  void match_columns();
  void check_type(std::size_t column);
  [[nodiscard]] bool has_only_nulls(const parquet::arrow::SchemaField& field) const;

  ParquetRequest request_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<const parquet::arrow::SchemaField*> fields_;
  ParquetSummary summary_;
};

// The indexes of the physical columns in which Parquet stores a field, which may be nested.
std::vector<int> leaves_of(const parquet::arrow::SchemaField& field);

}  // namespace iskra::detail::connector
