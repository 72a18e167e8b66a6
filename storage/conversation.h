// What the engine and iskra-connector say to each other. The engine passes the connector one end of
// a new socket for each request.
#pragma once

#include <iskra/detail/schema.h>

#include "core/conversation.h"
#include "storage/file_system.h"

namespace iskra::detail {

// Programs and images are built apart, so a connector goes on serving every earlier version.
inline constexpr std::uint32_t kConnectorVersion = 2;

// The connector's descriptor on which the sockets arrive. It exits when the engine's end closes.
inline constexpr int kControlDescriptor = 3;

enum class Say : std::uint8_t {
  // Requests. Each holds the version, and then these arguments. After the arrow is what kDone
  // holds.
  kFind,          // url -> optional<Entry>
  kList,          // url -> vector<Entry>
  kRead,          // url, size, ByteRange -> the bytes
  kCreate,        // url. The engine goes on with kData, and then kDone.
  kCopy,          // url, size, url, the largest size that the server copies
  kRemove,        // url, whether it is a folder
  kRowGroups,     // size, Column -> vector<ByteRange>, and then vector<TimeUnitOf>
  kReadParquet,   // size, Column, the row group's start, buffer bytes. kData holds frames.
  kWriteParquet,  // Column, Compression, row group bytes. kData holds the file.

  // From the connector, for a ByteRange of the Parquet file, or for a frame to save. The engine
  // answers with kData, which is empty after the last frame.
  kWant,
  kData,
  kDone,
  kFailed,  // With the cause.

  // A request since version 2.
  kVersion,  // url -> optional<FileVersion>
};

using ByteRange = std::pair<std::int64_t, std::int64_t>;  // An offset and a length.
ISKRA_RECORD(Entry, path, size, is_folder)

// For each int64 field that reads a timestamp: the field's name, and the timestamp's unit.
using TimeUnitOf = std::pair<std::string, std::string>;

using Conversation = MessageSocket<Say>;

}  // namespace iskra::detail
