// The messages between the engine and iskra-connector. For each request, the engine passes the
// connector one end of a new socket, and sends the request on it. The connector ends it with kDone,
// kFailed or kStoreFailed. The engine abandons a request by closing its end.
#pragma once

#include <iskra/detail/storage/schema.h>

#include "core/os/message_socket.h"
#include "storage/fs/file_system.h"

namespace iskra::detail {

// A connector serves only programs of its own version. Whatever the version, a request starts with
// this number, and kFailed keeps its value and its form.
inline constexpr std::uint32_t kConnectorVersion = 5;

// The connector's descriptor on which the sockets arrive. It exits when the engine's end closes.
inline constexpr int kControlDescriptor = 3;

enum class ConnectorMessage : std::uint8_t {
  // Requests. Each holds kConnectorVersion, and then the arguments that are listed here. After the
  // arrow is the result, which kDone holds.
  kFind,              // url -> optional<Entry>
  kList,              // url -> vector<Entry>
  kOpen,              // url, FileVersion. The engine goes on with kWant, as often as it likes.
  kCreate,            // url. The engine goes on with kData, and then kDone.
  kCopy,              // url, url
  kRemove,            // url, whether it is a folder
  kSummarizeParquet,  // ParquetRequest, the columns to give statistics of -> ParquetSummary
  // ParquetRequest, the row group's start, buffer bytes; then the descriptor of the windows. The
  // connector goes on with kColumns, and then kBatch for each batch.
  kReadParquet,
  kWriteParquet,  // Column, Compression, row group bytes. kData holds the file.

  // Asks the other side for a ByteRange of a file, or for the next frame to save. The answer is
  // kData, which is empty after the last frame.
  kWant,
  kData,
  kDone,
  kFailed,  // With the cause, as text.

  // More requests. New messages go after kFailed, whose value must not change.
  kVersion,              // url -> optional<FileVersion>
  kCreatePendingUpload,  // url, a unique mark; then data as for kCreate -> StagedPart::upload
  kCompleteUpload,       // url, StagedPart::upload
  kAbortUpload,          // url, StagedPart::upload
  kRemoveIfEmpty,        // the url of a folder
  kPendingUploads,       // the url of a folder -> vector<StagedPart>

  kStoreFailed,  // A failure: StoreError::Cause, and the store's own message.
  kAlive,        // A heartbeat from the connector, while it makes many requests to a store.

  // For kReadParquet; see parquet_protocol.h.
  kColumns,        // vector<ColumnSupply>
  kBatch,          // BatchLayout
  kReleaseWindow,  // The engine is done with the older of the batches that it has in windows.

  // A ParquetRequest without columns -> the file's row, as a Column.
  kDescribeParquet,
};

using ByteRange = std::pair<std::int64_t, std::int64_t>;  // An offset and a length.
ISKRA_RECORD(Entry, path, size, is_folder)

using ConnectorSocket = MessageSocket<ConnectorMessage>;

}  // namespace iskra::detail
