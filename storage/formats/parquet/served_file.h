// A Parquet file whose bytes the engine serves to the connector, which decodes them. That makes the
// format work on every file system. One thread uses it.
#pragma once

#include "storage/connector/parquet_protocol.h"
#include "storage/fs/remote/connector_client.h"

namespace iskra::detail {

class ServedFile {
 public:
  ServedFile(std::string path, std::unique_ptr<ReadableFile> file)
      : path_(std::move(path)), file_(std::move(file)) {}

  [[nodiscard]] const std::string& path() const { return path_; }

  // Asks for those of the query's columns that `given` does not override.
  ParquetRequest request_for(const TableQuery& query, const GivenColumns& given);

  // Answers the connector's requests for ranges of the file until another message comes, and
  // returns that message.
  ConnectorSocket::Message serve(ConnectorRequest& request);

 private:
  std::string path_;
  std::unique_ptr<ReadableFile> file_;
  Buffer<char> bytes_;
};

}  // namespace iskra::detail
